#include "actors/journal/chunk_reader.hpp"

#include "actors/journal/schema.hpp"

namespace rota::actors {
namespace {

#define SELECT_CHUNKS                                            \
  "SELECT serial, stream, pack, start, length, bytes_checksum, " \
  "is_intact(checksum, " CHUNK_COLUMNS ") FROM chunks "

constexpr const char* misplaced_output = "it cannot tell where some of that output lies";
constexpr std::int64_t cost_of_a_chunk = 64;

std::int64_t serial_of_chunk(const Database::Rows& row) { return row.get<std::int64_t>(0); }
std::int64_t length_of_chunk(const Database::Rows& row) { return row.get<std::int64_t>(4); }

}  // namespace

Stream ChunkReader::stream_of(const Database::Rows& row) const {
  if (!row.get<bool>(6)) store_.database().fail(misplaced_output);
  return row.get<int>(1) == 0 ? Stream::out : Stream::err;
}

void ChunkReader::append_bytes_of(const Database::Rows& row, std::string& to) {
  output_.read({row.get<std::int64_t>(2), row.get<std::int64_t>(3), length_of_chunk(row)},
               row.is_null(5) ? std::nullopt : std::optional{row.get<std::int32_t>(5)}, to);
}

std::int64_t ChunkReader::first_chunk_of(const ReadOutput::Tail& tail, AttemptId attempt) {
  // Commits wait for the search. If the tail is longer than this, the reader gets all the output.
  constexpr std::uint64_t most_searched_bytes = std::uint64_t{4} << 20U;
  std::uint64_t bytes = 0;
  std::uint64_t line_ends = 0;
  auto rows =
      store_.database().query(SELECT_CHUNKS "WHERE attempt = ? ORDER BY serial DESC", attempt);
  while (bytes < most_searched_bytes && rows.next()) {
    if (!streams_[raw(stream_of(rows))] || length_of_chunk(rows) == 0) continue;
    std::string text;
    append_bytes_of(rows, text);
    bytes += text.size();
    line_ends += static_cast<std::uint64_t>(std::ranges::count(text, '\n'));
    if (line_ends > tail.lines || bytes >= tail.most_bytes) return serial_of_chunk(rows);
  }
  return 1;
}

void ChunkReader::skip_to_tail(const ReadOutput::Tail& tail, ReadOutput::Place& place) {
  place.chunk = first_chunk_of(tail, place.attempt) - 1;
  if (place.chunk == 0) return;
  auto rows = store_.database().query(
      "SELECT coalesce(sum(length * (stream = 0)), 0), coalesce(sum(length * (stream != 0)), 0) "
      "FROM chunks WHERE attempt = ? AND serial <= ?",
      place.attempt, place.chunk);
  rows.next();
  for (std::size_t stream = 0; stream < streams_.size(); ++stream) {
    auto& count = streams_[stream] ? place.bytes[stream] : page_.left_out_bytes;
    count += rows.get<std::uint64_t>(static_cast<int>(stream));
  }
}

bool ChunkReader::read(std::optional<std::uint32_t> index, ReadOutput::Place& place,
                       std::int64_t& budget_bytes) {
  auto rows =
      store_.database().query(SELECT_CHUNKS "WHERE attempt = ? AND serial > ? ORDER BY serial",
                              place.attempt, std::int64_t{place.chunk});
  while (rows.next()) {
    if (budget_bytes <= 0) return false;
    const auto stream = stream_of(rows);
    if (serial_of_chunk(rows) != ++place.chunk) store_.database().fail(misplaced_output);
    const auto length = length_of_chunk(rows);
    budget_bytes -= cost_of_a_chunk;
    if (!streams_[raw(stream)]) page_.left_out_bytes += static_cast<std::uint64_t>(length);
    if (!streams_[raw(stream)] || length == 0) continue;
    auto& pieces = page_.pieces;
    auto* text = pieces.empty() ? nullptr : std::get_if<OutputPage::Text>(&pieces.back());
    if (text == nullptr || text->stream != stream || text->index != index)
      text = &std::get<OutputPage::Text>(pieces.emplace_back(OutputPage::Text{stream, {}, index}));
    append_bytes_of(rows, text->bytes);
    place.bytes[raw(stream)] += static_cast<std::uint64_t>(length);
    budget_bytes -= length;
  }
  return true;
}

}  // namespace rota::actors
