#pragma once

#include <vector>

#include "os/fd.hpp"

namespace rota::cli {

/// A step's share of its job's CPUs and GPUs. The steps of a job meet in a file that its keeper
/// holds, with a lock on one byte for each, so a step that is killed gives its share back.
class StepSlots {
 public:
  struct Amounts {
    std::size_t cpus = 0;
    std::size_t gpus = 0;
  };

  /// Waits until that much of the job's is free, and holds it for as long as this lives.
  StepSlots(const Path& meeting_place, Amounts wanted, Amounts of_job);

  /// It counts the job's steps from 0.
  std::uint32_t step() const { return step_; }
  /// Places among the job's GPUs.
  const std::vector<std::size_t>& gpus() const { return gpus_; }

 private:
  bool lock(std::size_t byte, int command, short type) const;
  std::vector<std::size_t> take(std::size_t first_byte, std::size_t count,
                                std::size_t wanted) const;

  os::Fd file_;
  std::uint32_t step_ = 0;
  std::vector<std::size_t> gpus_;
};

}  // namespace rota::cli
