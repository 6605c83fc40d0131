#pragma once

#include <optional>

#include "core/messages/working.hpp"

namespace rota::worker {

/// Follows the standard input of one task, which `rota run` sends a piece at a time.
/// Invariant: a piece is accepted only while it is wanted, so a late or repeated one never counts.
class StandardInput {
 public:
  /// Returns the request for the next piece, or nothing if the input has ended.
  std::optional<InputWanted> ask(const Attempt& attempt) {
    is_wanted_ = !is_closed_;
    if (!is_wanted_) return std::nullopt;
    return InputWanted{.job = attempt.task.job, .attempt = attempt.id, .offset = offset_};
  }
  /// Returns whether this is the piece that was asked for.
  bool accept(const Input& input) {
    if (!is_wanted_ || input.place.offset != offset_) return false;
    is_wanted_ = false;
    is_closed_ = input.bytes.empty();
    offset_ += input.bytes.size();
    return true;
  }
  bool is_wanted() const { return is_wanted_; }

 private:
  std::uint64_t offset_ = 0;
  bool is_wanted_ = false;
  bool is_closed_ = false;
};

}  // namespace rota::worker
