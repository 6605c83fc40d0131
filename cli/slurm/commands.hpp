// Slurm's commands, which `rota` is when it is called by their names.
#pragma once

#include "cli/commands.hpp"
#include "config/slurm/flags.hpp"

namespace rota {

/// Nothing if the program has no such name. Otherwise the exit status.
std::optional<int> run_as_slurm(int argc, char** argv);

// Each takes the words after its name, and returns the exit status.
int sbatch_command(const std::vector<std::string>& words);
int squeue_command(const std::vector<std::string>& words);
int sacct_command(const std::vector<std::string>& words);
int scancel_command(const std::vector<std::string>& words);
int srun_command(const std::vector<std::string>& words);

// What they share.

/// Prints what `--help` or `--version` asks for, and says whether either was given.
bool answers_help(const Options& options, std::string_view usage, const SlurmFlags& flags);
std::string user_name();
/// An empty path is the standard input.
std::string read_script(const std::string& path);

/// A task, or the pending tasks of an array.
struct QueueLine {
  TaskRow task;
  Explanation why;
  Indices folded;
};

/// The tasks that options such as `--name` and `--user` leave.
class TaskFilter {
 public:
  /// `states` is a list such as `PD,running` or `all`. Tasks that ended before `since` are left
  /// out. Without it, that is 5 minutes ago, unless there are ids.
  TaskFilter(const Options& options, const std::vector<std::string>& ids, const std::string& states,
             std::optional<TimePoint> since = {});

  /// Returns the ids that the instance does not know.
  std::vector<JobRef> for_each(
      Client& client, bool with_reasons,
      const std::function<void(const TaskRow&, const Explanation&)>& visit) const;
  /// The same, but with `fold` the pending tasks of an array share a line, as in Slurm.
  std::vector<JobRef> for_each_line(Client& client, bool with_reasons, bool fold,
                                    const std::function<void(const QueueLine&)>& visit) const;
  bool is_by_id_alone() const {
    return names_.empty() && nodes_.empty() && is_own_user_ && !has_states_;
  }
  const std::vector<JobRef>& ids() const { return ids_; }

 private:
  bool takes(const TaskRow& task) const;

  std::vector<JobRef> ids_;
  std::vector<std::string> names_;
  std::vector<std::string> nodes_;
  std::vector<std::string> states_;  ///< By their short names.
  TimePoint since_;
  bool has_states_;
  bool is_own_user_ = true;
};

struct SlurmState {
  const char* brief;
  const char* full;
};
SlurmState slurm_state_of(const TaskRow& task);

}  // namespace rota
