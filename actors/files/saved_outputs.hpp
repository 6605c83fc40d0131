#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/model/data.hpp"
#include "os/fd.hpp"

namespace rota::actors {

/// Remembers where the outputs of a task's latest unfinished attempt have gone, so that the task
/// gets them back when it is resumed. Each task has a small file, which is removed when the task
/// succeeds, or a month after it was written. Any number of threads may call `find` at once.
class SavedOutputs {
 public:
  explicit SavedOutputs(Path folder) : folder_(std::move(folder)) {}

  /// Each output has its path here, and its name in the sandbox. This replaces what the key had.
  void remember(std::uint64_t key, const std::vector<StagedFile>& outputs);
  void forget(std::uint64_t key) const;
  /// Names an output that somebody has removed since only once, so that one attempt fails for it.
  std::vector<StagedFile> find(std::uint64_t key) const;

 private:
  Path file_of(std::uint64_t key) const;
  Path mark_of_loss(std::uint64_t key) const { return file_of(key) += ".lost"; }

  Path folder_;
  Duration next_cleaning_{};
};

}  // namespace rota::actors
