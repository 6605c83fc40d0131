// These messages go between a worker and its keepers, the small processes that each run one task at
// a time.
#pragma once

#include <variant>

#include "core/messages/scheduling.hpp"
#include "core/messages/task_files.hpp"
#include "core/messages/transferring.hpp"
#include "core/model/costs.hpp"
#include "core/model/succession.hpp"

namespace rota::inline messages {

/// The vendor decides which variables tell a task its GPUs.
enum class GpuVendor : std::uint8_t { nvidia, amd, intel };

/// An empty `ZE_AFFINITY_MASK` means every GPU, so a task without one gets a number that none has.
inline constexpr std::string_view no_intel_gpu = "4095";

/// Describes one GPU's device file on a worker that confines GPUs.
struct GpuDeviceFile {
  std::string path;
  std::string
      name;  ///< The worker calls the GPU this. It is empty if the worker does not offer it.
  ROTA_FIELDS(path, name)
};
using GpuDeviceFiles = std::vector<GpuDeviceFile>;

/// Describes what a keeper does for one node of a Slurm job.
struct SlurmSpawn {
  std::string workdir;  ///< The job's temporary folder goes below this one.
  /// A job of several nodes finds its temporary folder by this path on each of them.
  std::string common_path;
  std::string input;          ///< The script reads this file, unless the path is empty.
  bool serves_steps = false;  ///< The process is Rota's step server, and not the job's script.
  ROTA_FIELDS(workdir, common_path, input, serves_steps)
};

/// Says where a call's stored values are, and on whose behalf its result is stored.
struct CallHome {
  std::string path;    ///< This is the path in the tree of the instance to which it was submitted.
  std::string folder;  ///< This is the folder of that instance, on the head.
  JobId job{};
  AttemptRef attempt;
  Duration grace{};
  ROTA_FIELDS(path, folder, job, attempt, grace)
};

/// Describes one call of a Python function. The rest of its `Spawn` describes the interpreter.
struct CallSpawn {
  /// Calls of one kind may share an interpreter, if they have the same GPUs too. It is never 0.
  std::uint64_t kind = 0;
  Shared<Calls> calls;
  Payload arguments;
  std::vector<Payload> inputs;  ///< The stager fetches these results of other calls.
  Words variables;              ///< These are the variables that differ from call to call.
  CallHome home;
  bool may_leave_folder = false;  ///< If the worker lacks the call's folder, another will do.
  std::int64_t worker_disk_bytes = 0;
  /// The stager fills in this folder of the worker's. The interpreter writes large results in it.
  std::string workspace;
  ROTA_FIELDS(kind, calls, arguments, inputs, variables, home, may_leave_folder, worker_disk_bytes,
              workspace)
};

/// Describes the process that a keeper is to start.
struct Spawn {
  struct Output {
    std::array<OutputFile, 2> files;
    /// The limit is for each stream. The rest is counted and dropped.
    std::uint64_t limit_bytes = 0;
    /// The keeper may send this much output before more credit comes.
    std::uint64_t credit_bytes = 0;
    ROTA_FIELDS(files, limit_bytes, credit_bytes)
  };
  struct Gpus {
    std::string visible;  ///< These are the GPUs' names, joined by commas.
    GpuVendor vendor = GpuVendor::nvidia;
    std::vector<std::int64_t> locks;  ///< The keeper holds these too, in case its worker dies.
    Shared<GpuDeviceFiles> files;     ///< It is null unless the worker confines GPUs.
    ROTA_FIELDS(visible, vendor, locks, files)
  };

  Words command;
  Words environment;
  std::string cwd;
  std::uint32_t umask = 0;
  Output output;
  /// These are the system's numbers. The list is empty unless the task is pinned.
  std::vector<std::uint32_t> cpus;
  Gpus gpus;
  Request request;
  bool takes_input = false;
  bool fail_fast = false;  ///< If the task fails, no successor may start.
  /// The task is queued on the worker. It starts when a task that it may follow ends, on that
  /// task's CPUs and GPUs.
  bool successor = false;
  /// The keeper may make a group below this one to limit memory. It is often empty.
  std::string cgroup;
  Duration runtime{};  ///< Only an emulated worker reads this.
  /// Each instance that uses the worker has a queue of successors, and this is the task's.
  std::uint32_t successor_queue = 0;
  /// The stager takes this, and gives the keeper `input_bytes` in its place.
  Shared<Sandbox> sandbox;
  /// This is the size of what is in `cwd`, which counts against the task's disk.
  std::optional<std::int64_t> input_bytes;
  Shared<std::string> script;
  std::optional<Forewarning> forewarning;
  SoftLimits limits;         ///< These are only the limits that differ from the keeper's own.
  Shared<SlurmSpawn> slurm;  ///< It is null unless the job is from `sbatch` or `salloc`.
  bool has_headroom = false;
  /// This is the request's memory, or else that of the child which the task runs in. 0 is no limit.
  std::int64_t mem_limit_bytes = 0;
  bool starts_ranks = false;  ///< The first process is Rota's own, and the others are the task's.
  Shared<CallSpawn> call;     ///< It is null unless the task is a call.
  /// If the task fails once it has had its warning, that counts as reaching its time limit.
  bool may_be_resumed = false;

  bool may_follow(const Request& ended) const {
    return model::may_follow(request, has_headroom, ended);
  }
  ROTA_FIELDS(command, environment, cwd, umask, output, cpus, gpus, request, takes_input, fail_fast,
              successor, cgroup, runtime, successor_queue, sandbox, input_bytes, script,
              forewarning, limits, slurm, has_headroom, mem_limit_bytes, starts_ranks, call,
              may_be_resumed)
};

struct Terminate {
  bool at_once = false;  ///< The task gets no grace period.
  bool warns = false;    ///< If the task has a warning signal, it gets that first.
  bool reruns = false;   ///< The task counts as stopped, even if its time limit is ending it.
  ROTA_FIELDS(at_once, warns, reruns)
};

struct SetLimit {
  Duration limit = endless;
  ROTA_FIELDS(limit)
};

/// Says what a running task may use from now on. A smaller amount of memory applies once the task
/// uses no more than that.
struct Confine {
  std::vector<std::uint32_t> cpus;
  std::int64_t mem_bytes = 0;
  bool operator==(const Confine&) const = default;
  ROTA_FIELDS(cpus, mem_bytes)
};

struct Credit {
  std::uint64_t bytes = 0;
  ROTA_FIELDS(bytes)
};

struct Feed {
  std::string bytes;  ///< An empty string closes the standard input.
  ROTA_FIELDS(bytes)
};

/// Takes back the successors that have not started. The answer is `Recalled`.
struct Recall {
  std::uint32_t successor_queue = 0;

  ROTA_FIELDS(successor_queue)
};

/// Tells a keeper to end its idle interpreter. `InterpreterLeft` follows.
struct Dismiss {
  ROTA_FIELDS()
};

struct ToKeeper {
  AttemptId attempt{};
  std::variant<Spawn, Terminate, SetLimit, Credit, Feed, Recall, Confine, Signal, Dismiss> order;
  ROTA_FIELDS(attempt, order)
};

/// The attempts of slices have ids with this bit while they are with the keepers, because each
/// instance numbers its attempts by itself.
inline constexpr std::uint64_t of_a_slice = std::uint64_t{1} << 63U;

struct Printed {
  Stream stream = Stream::out;
  std::string bytes;
  ROTA_FIELDS(stream, bytes)
};

/// Says that the last `Feed` is in the task's pipe.
struct Fed {
  ROTA_FIELDS()
};

/// Says that every successor that has started has been reported.
struct Recalled {
  std::uint32_t successor_queue = 0;

  ROTA_FIELDS(successor_queue)
};

/// The stager sends this when the process has ended. The `Result` follows when the outputs are in
/// place.
struct Vacated {
  ROTA_FIELDS()
};

/// Says whether the stager sends `Vacated` for a process that has ended like this. A task that has
/// failed quickly keeps its room until its result is sent. Otherwise a bad worker would get task
/// after task before the resource actor had heard of any failure.
inline bool vacates_before_result(const Result& result) {
  return !result.is_failure() || result.ran >= std::chrono::seconds{10};
}

/// No successor follows a task that has printed more than this. Its result could have to wait for
/// its output to be sent, and the instance must hear of the result and the successor's start in
/// order.
inline constexpr std::uint64_t most_output_before_successor = std::uint64_t{1} << 20U;

/// Describes an interpreter that stays with its keeper after a call.
struct IdleInterpreter {
  std::uint64_t kind = 0;
  std::string gpus;  ///< This is as in `Spawn::Gpus::visible`.
  std::int64_t peak_mem_bytes = 0;

  /// A successor takes over the GPUs of the call before it.
  bool can_run(const Spawn& spawn) const {
    return spawn.call && spawn.call->kind == kind && !spawn.input_bytes &&
           (spawn.successor || spawn.gpus.visible == gpus);
  }
  ROTA_FIELDS(kind, gpus, peak_mem_bytes)
};

/// Says that the interpreter which stayed after this attempt is idle no more. It goes no further
/// than the GPU gate.
struct InterpreterLeft {
  ROTA_FIELDS()
};

/// A `Result` comes last, when no process of the task is left but an idle interpreter.
struct FromKeeper {
  AttemptId attempt{};
  std::variant<Printed, Fed, Result, Recalled, Vacated, CacheNews, InterpreterLeft, TaskUse> event;
  /// With a `Result`, this successor has started at that result's end.
  std::optional<AttemptId> successor;
  /// With a `Result`, these are the keeper's own costs since its last result.
  Shared<Costs> costs;
  Shared<IdleInterpreter> interpreter;  ///< Only a `Result` without a successor may have this.
  /// With a `Result` whose value is partly in files, this tells the stager where to store those.
  Shared<CallHome> home;
  ROTA_FIELDS(attempt, event, successor, costs, interpreter, home)
};

}  // namespace rota::inline messages
