#pragma once

#include <vector>

#include "os/fd.hpp"

namespace rota::cli {

/// Holds a step's share of its job's CPUs and GPUs. The steps of a job meet in a file that its
/// keeper holds. Each CPU and GPU is a lock on one byte of that file, so a step that is killed
/// gives its share back.
class StepSlots {
 public:
  struct Amounts {
    std::size_t cpus = 0;
    std::size_t gpus = 0;
  };

  /// Waits until the wanted amounts are free, and holds them for as long as this object lives.
  StepSlots(const Path& meeting_place, Amounts wanted, Amounts of_job);

  /// Returns the step's number. A job's steps are counted from 0.
  std::uint32_t step() const { return step_; }
  /// Returns the GPUs that the step holds, as positions among the job's.
  const std::vector<std::size_t>& gpus() const { return gpus_; }

 private:
  /// Returns false if another step has the byte.
  bool lock(std::size_t byte, int command, short type) const;
  /// Waits until it has locked `wanted` of the `count` bytes, and returns their positions.
  std::vector<std::size_t> take(std::size_t first_byte, std::size_t count,
                                std::size_t wanted) const;

  os::Fd file_;
  std::uint32_t step_ = 0;
  std::vector<std::size_t> gpus_;
};

}  // namespace rota::cli
