// The options that only a job from `sbatch` or `salloc` has.
#pragma once

#include <optional>
#include <string>

#include "core/model/fields.hpp"
#include "core/model/time.hpp"

namespace rota::inline model {

/// Says which of a task's processes get a signal. Only a Slurm job has a script and steps.
enum class SignalScope : std::uint8_t { all, script, steps };

struct Signal {
  std::int32_t number = 0;
  SignalScope scope = SignalScope::all;
  ROTA_FIELDS(number, scope)
};

/// Asks for a signal some time before the job's time limit.
struct Forewarning {
  std::int32_t signal = 0;
  Duration lead{};
  bool for_script = false;  ///< If this is false, the signal goes to what `srun` has started.
  bool operator==(const Forewarning&) const = default;
  ROTA_FIELDS(signal, lead, for_script)
};

/// Holds what a job's submitter has written for the record. Rota only shows it and filters by it.
struct SlurmNotes {
  std::string partition;
  std::string account;
  std::string qos;
  std::string comment;
  std::string constraint;
  ROTA_FIELDS(partition, account, qos, comment, constraint)
};

/// Marks a job from `sbatch` or `salloc`. Its tasks get Slurm's variables, its paths take Slurm's
/// patterns, and braces in them are plain text.
struct SlurmJob {
  std::optional<Forewarning> forewarning;
  bool appends = false;  ///< The job appends to its output files.
  SlurmNotes notes;
  std::string input;  ///< This is the pattern of the file that the script reads, or is empty.
  // These are totals over all nodes, as Slurm counts them, or 0 if they are not known. The job's
  // request gives each node as much as the largest one needs, and so may hold more.
  std::int64_t tasks = 0;
  std::int64_t cpus = 0;
  std::int64_t cpus_per_task = 0;
  /// The job is from `salloc`. It has no script, and each of its nodes only runs steps.
  bool is_allocation = false;
  /// The submitter draws this at random, so that no other job's temporary folder has the same name.
  std::uint64_t token = 0;

  /// Says whether that node of the job waits for steps, in place of running the script.
  bool serves_steps_on(std::uint32_t node) const { return is_allocation || node > 0; }
  ROTA_FIELDS(forewarning, appends, notes, input, tasks, cpus, cpus_per_task, is_allocation, token)
};

}  // namespace rota::inline model
