#pragma once

#include "cli/slurm/step_slots.hpp"
#include "config/options.hpp"

namespace rota::cli {

/// Works out how many tasks a step of `srun` has, and what they get of their job.
class StepSize {
 public:
  /// `inherited` has the options that variables give, which are mostly the job's own. Throws
  /// `InputError` if the job does not have so much.
  StepSize(const config::Options& typed, const config::Options& inherited,
           StepSlots::Amounts of_job);

  std::size_t tasks() const { return tasks_; }
  /// Returns what no other step may have meanwhile. A step that asks for no GPUs holds none, and
  /// shares all the job's.
  StepSlots::Amounts held() const { return held_; }
  /// Returns what the step's tasks may use.
  StepSlots::Amounts usable() const { return usable_; }
  std::size_t cpus_of_a_task() const { return cpus_of_a_task_; }
  /// Returns that task's GPUs, as positions among the step's usable ones.
  std::vector<std::size_t> gpus_of(std::uint32_t rank) const;

 private:
  void count_gpus(const config::Options& typed, const config::Options& options);
  void count_cpus(const config::Options& options, std::size_t tasks_of_job);
  void bind_gpus(std::string_view binding);

  StepSlots::Amounts of_job_;
  std::size_t tasks_ = 1;
  StepSlots::Amounts held_;
  StepSlots::Amounts usable_;
  std::size_t cpus_of_a_task_ = 1;
  // If none of these three is set, each task has all the step's GPUs.
  std::size_t gpus_per_task_ = 0;
  std::size_t tasks_per_gpu_ = 0;
  std::vector<std::size_t> gpu_by_rank_;
};

}  // namespace rota::cli
