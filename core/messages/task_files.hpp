// A worker describes to its stager and its keepers, in these types, the files that a task reads and
// writes.
#pragma once

#include "core/model/job.hpp"

namespace rota::inline messages {

/// Names the attempt that writes a file.
struct FileWriter {
  /// All the tasks that must not erase each other's work have the same group. It is 0 if there is
  /// no such rule.
  std::uint64_t group = 0;
  JobRef task;
  std::uint32_t attempt = 0;

  /// Returns a number that tells the tasks of a group apart. It is never 0.
  std::uint64_t task_key() const { return raw(task.job) << 32U | task.index.value_or(0); }
  ROTA_FIELDS(group, task, attempt)
};

/// Says where one of a task's two streams goes.
struct OutputFile {
  /// Says who else is known to write the same file.
  enum class Sharing : std::uint8_t { nobody, other_ranks, other_tasks };

  std::string path;   ///< If the path is empty, the stream goes to the instance.
  FileWriter writer;  ///< Without a group, the file is only appended to.
  Sharing sharing = Sharing::nobody;
  bool spans_machines = false;  ///< Other machines may open the file through another file system.
  bool keeps_earlier = false;   ///< Another job's file is renamed to PATH.earlier-N, not emptied.
  ROTA_FIELDS(path, writer, sharing, spans_machines, keeps_earlier)
};

/// Describes the files of a task that runs in a folder of its own.
struct Sandbox {
  std::vector<TaskFile> inputs;
  std::vector<TaskFile> outputs;
  FileWriter writer;
  /// The job's tasks run one at a time, so each may replace a file that it has read as an input.
  bool takes_turns = false;
  std::int64_t worker_disk_bytes = 0;  ///< With 0, the worker has whatever disk is free.
  std::int64_t worker_cpus = 0;
  bool has_other_ranks = false;
  bool may_run_again = true;  ///< This is false with `--no-requeue`.
  /// The job states, or Rota has learned, that a task writes this much. It is 0 if the amount is
  /// unknown, or is only a share of the worker.
  std::int64_t known_disk_bytes = 0;
  // These two name the attempt as its own instance knows it.
  AttemptId attempt{};
  InstanceId instance = root_instance;
  std::uint64_t resume_key = 0;  ///< See `Upload::resume_key`.

  ROTA_FIELDS(inputs, outputs, writer, takes_turns, worker_disk_bytes, worker_cpus, has_other_ranks,
              may_run_again, known_disk_bytes, attempt, instance, resume_key)
};

}  // namespace rota::inline messages
