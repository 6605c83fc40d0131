#include "core/worker/output_buffer.hpp"

#include "tests/support/matchers.hpp"

namespace rota::test {
namespace {

class OutputBufferTest : public testing::Test {
 protected:
  void TearDown() override { buffer.check_invariants(); }

  void print(std::size_t bytes, Stream stream = Stream::out) {
    buffer.add({.stream = stream, .bytes = share(std::string(bytes, 'x'))});
  }
  /// Sends what the window allows, and returns the numbers of those chunks.
  std::vector<std::uint64_t> send() {
    std::vector<Chunk> chunks;
    buffer.send(chunks);
    buffer.check_invariants();
    std::vector<std::uint64_t> sequences;
    sequences.reserve(chunks.size());
    for (const auto& chunk : chunks) sequences.push_back(chunk.sequence);
    return sequences;
  }

  worker::OutputBuffer buffer;
};

TEST_F(OutputBufferTest, ChunksAreNumberedOverBothStreamsAndPlacedWithinTheirOwn) {
  print(3);
  print(5, Stream::err);
  print(7);
  std::vector<Chunk> chunks;
  EXPECT_EQ(buffer.send(chunks), 15U);
  std::map<std::uint64_t, std::uint64_t> offset_by_sequence;
  for (const auto& chunk : chunks) offset_by_sequence[chunk.sequence] = chunk.offset;
  EXPECT_THAT(offset_by_sequence, ElementsAre(Pair(1, 0), Pair(2, 0), Pair(3, 3)));
}

TEST_F(OutputBufferTest, AFullWindowHoldsBackFurtherChunksUntilSomeAreConfirmed) {
  constexpr auto half_window = worker::OutputBuffer::window_bytes / 2;
  for (int chunk = 0; chunk < 3; ++chunk) print(half_window);
  EXPECT_THAT(send(), ElementsAre(1, 2));
  EXPECT_THAT(send(), IsEmpty());
  EXPECT_FALSE(buffer.all_sent());
  EXPECT_EQ(buffer.confirm(1), half_window);
  EXPECT_THAT(send(), ElementsAre(3));
  EXPECT_TRUE(buffer.all_sent());
}

TEST_F(OutputBufferTest, ANewSessionIsSentAgainTheChunksThatAreNotConfirmed) {
  for (int chunk = 0; chunk < 4; ++chunk) print(10);
  send();
  EXPECT_EQ(buffer.confirm(1), 10U);
  buffer.rewind();
  EXPECT_FALSE(buffer.all_sent());
  // The instance may confirm a chunk that it received in the old session.
  EXPECT_EQ(buffer.confirm(2), 10U);
  EXPECT_EQ(buffer.confirm(2), 0U);
  EXPECT_THAT(send(), ElementsAre(3, 4));
}

}  // namespace
}  // namespace rota::test
