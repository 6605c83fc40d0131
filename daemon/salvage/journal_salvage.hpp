#pragma once

#include <string>
#include <vector>

#include "os/folder.hpp"

namespace rota::daemon {

/// Describes something that `rota salvage` could not copy.
struct Loss {
  std::string problem;
  JobId first{};  ///< This is 0 if the loss concerns no particular job.
  JobId last{};
};

struct Salvaged {
  std::int64_t jobs = 0;
  std::vector<Loss> losses;
};

/// Writes a new journal and output in `to`, from what can be read of those in `from`.
///
/// The new journal is consistent, and goes on after every id that the old one gave out. A task that
/// may have lost its result, or whose program cannot be read, fails with the reason `damaged`. The
/// new journal has no workers, so the tasks that were running count as lost with their workers.
Salvaged salvage_journal(const os::Folder& from, const os::Folder& to);

}  // namespace rota::daemon
