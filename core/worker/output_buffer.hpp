#pragma once

#include <vector>

#include "core/messages/scheduling.hpp"
#include "core/model/assert.hpp"

namespace rota::worker {

/// Keeps one attempt's output from when it is printed until the instance has made it durable.
/// Invariant: the chunks are numbered without a gap, and those that were sent come first.
class OutputBuffer {
 public:
  /// No further chunk is sent while this much has been sent and not confirmed.
  static constexpr std::size_t window_bytes = std::size_t{4} << 20U;

  /// Numbers the chunk and keeps it.
  void add(Chunk chunk) {
    chunk.sequence = ++count_;
    chunk.offset = offsets_[raw(chunk.stream)];
    offsets_[raw(chunk.stream)] += chunk.bytes->size();
    chunks_.push_back(std::move(chunk));
  }

  /// Appends to `to` the unsent chunks that the window allows, and returns their size.
  std::size_t send(std::vector<Chunk>& to) {
    const auto before = bytes_sent_;
    for (; sent_ < chunks_.size() && bytes_sent_ < window_bytes; ++sent_) {
      to.push_back(chunks_[sent_]);
      bytes_sent_ += chunks_[sent_].bytes->size();
    }
    return bytes_sent_ - before;
  }

  /// Drops the chunks up to `sequence`, and returns their size.
  std::size_t confirm(std::uint64_t sequence) {
    std::size_t freed = 0;
    auto kept = chunks_.begin();
    for (; kept != chunks_.end() && kept->sequence <= sequence; ++kept) {
      const auto size = kept->bytes->size();
      freed += size;
      if (sent_ > 0) {
        --sent_;
        bytes_sent_ -= size;
      }
    }
    chunks_.erase(chunks_.begin(), kept);
    return freed;
  }

  bool all_sent() const { return sent_ == chunks_.size(); }
  /// Counts every chunk as unsent again, because a new session has begun.
  void rewind() { sent_ = bytes_sent_ = 0; }

  void check_invariants() const {
    ROTA_ASSERT(sent_ <= chunks_.size());
    std::size_t bytes_sent = 0;
    for (std::size_t nth = 0; nth < chunks_.size(); ++nth) {
      ROTA_ASSERT(chunks_[nth].sequence + chunks_.size() - nth == count_ + 1);
      if (nth < sent_) bytes_sent += chunks_[nth].bytes->size();
    }
    ROTA_ASSERT(bytes_sent == bytes_sent_);
  }

 private:
  std::vector<Chunk> chunks_;
  std::size_t sent_ = 0;  ///< This many of `chunks_` have been sent in this session.
  std::size_t bytes_sent_ = 0;
  std::uint64_t count_ = 0;
  StreamBytes offsets_{};
};

}  // namespace rota::worker
