#pragma once

#include "actors/journal/store.hpp"

namespace rota::actors {

/// Deletes the blobs and the submissions' tokens that no job needs any more, a few at a time. Other
/// transactions may come between its steps, and what they add stays.
class UnusedRows {
 public:
  explicit UnusedRows(Store& store);

  /// Returns whether more is to be done. It may open a transaction, which the caller must commit.
  bool step();

 private:
  enum class Phase : std::uint8_t { mark_blobs, delete_blobs, note_tokens, delete_tokens, done };
  struct Token {
    std::string text;
    JobId first_job{};
    WallTime time{};
  };

  // Each of these does a step of its phase, and returns whether the phase goes on.
  bool mark_blobs();
  bool note_tokens();
  bool delete_tokens();

  std::vector<Token> next_tokens(std::size_t count);
  /// Says whether any job is left of the submission that began with this one.
  bool has_jobs(JobId first);

  Store& store_;
  Phase phase_ = Phase::mark_blobs;
  JobId next_job_{};
  std::int64_t next_blob_ = 0;
  std::string last_token_;
  std::vector<bool> begins_a_submission_;  ///< This has a place for each job at the start.
};

}  // namespace rota::actors
