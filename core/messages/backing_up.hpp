// `rota backup` sends this request to each scheduler that runs, since only that process can read
// its journal.
#pragma once

#include <cstdint>
#include <string>

#include "core/model/fields.hpp"

namespace rota::inline messages {

/// Has the scheduler copy its journal, and keep the output that the copy refers to in place while
/// the client reads it. The scheduler forgets a backup that it does not hear of for a while.
struct BackUp {
  enum class Step : std::uint8_t { begin, go_on, end };

  Step step = Step::begin;
  /// The journal is copied into this empty file on the head, which the client has made.
  std::string file;
  /// This is the inode of the folder that the client means. A path may have come to name another.
  std::uint64_t folder = 0;
  ROTA_FIELDS(step, file, folder)
};

struct BackupProgress {
  enum class Phase : std::uint8_t {
    unknown,  ///< The scheduler has forgotten the backup, so the client must begin again.
    copying,
    copied,  ///< The journal is copied, and no output has moved since.
    failed,
  };

  Phase phase = Phase::unknown;
  std::string problem;  ///< This says why the backup has failed.
  ROTA_FIELDS(phase, problem)
};

}  // namespace rota::inline messages
