#pragma once

#include "actors/journal/output_store.hpp"

namespace rota::actors {

/// Reads the stored chunks of attempts into one page of output.
class ChunkReader {
 public:
  ChunkReader(Store& store, OutputStore& output, std::array<bool, 2> streams, OutputPage& page)
      : store_(store), output_(output), streams_(streams), page_(page) {}

  /// Moves a place at the beginning of an attempt on to a chunk that comes before its tail.
  void skip_to_tail(const ReadOutput::Tail& tail, ReadOutput::Place& place);
  /// Appends what follows the place, while `budget_bytes` lasts. Returns whether it has reached the
  /// end of what is stored.
  bool read(std::optional<std::uint32_t> index, ReadOutput::Place& place,
            std::int64_t& budget_bytes);

 private:
  /// Returns the number of the first chunk that the tail needs.
  std::int64_t first_chunk_of(const ReadOutput::Tail& tail, AttemptId attempt);
  Stream stream_of(const Database::Rows& row) const;
  void append_bytes_of(const Database::Rows& row, std::string& to);

  Store& store_;
  OutputStore& output_;
  std::array<bool, 2> streams_;
  OutputPage& page_;
};

}  // namespace rota::actors
