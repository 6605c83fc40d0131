// Messages between a worker and the keepers, the small processes that each run one task at a time.
#pragma once

#include <variant>

#include "core/messages/scheduling.hpp"

#include "core/messages/task_files.hpp"
#include "core/model/costs.hpp"

namespace rota::inline messages {

/// It decides which variables tell a task its GPUs.
enum class GpuVendor : std::uint8_t { nvidia, amd, intel };

/// An empty `ZE_AFFINITY_MASK` means every GPU, so a task without one gets a number that none has.
inline constexpr std::string_view no_intel_gpu = "4095";

struct Spawn {
  Words command;
  Words environment;
  std::string cwd;
  std::uint32_t umask = 0;
  std::array<OutputFile, 2> files;
  std::vector<std::uint32_t> cpus;  ///< The system's numbers; empty when not pinned.
  std::string visible_gpus;         ///< Their names, joined by commas.
  Request request;
  std::uint64_t output_limit_bytes = 0;  ///< For each stream; the rest is counted and dropped.
  std::uint64_t credit_bytes = 0;        ///< Output that may be sent before more credit comes.
  bool takes_input = false;
  bool fail_fast = false;  ///< If it fails, no successor may start.
  /// It waits in line, and starts when a task with the same request ends, on that one's CPUs and
  /// GPUs.
  bool successor = false;
  std::string cgroup;       ///< In which the keeper may make a group to limit memory; often empty.
  Duration runtime{};       ///< Only an emulated worker reads it.
  bool supervises = false;  ///< Only its first process gets the TERM, and stops the rest in order.
  Shared<Sandbox> sandbox;  ///< The stager takes it, and gives the keeper this in its place:
  std::optional<std::int64_t> input_bytes;  ///< Of what is in `cwd`, which counts against its disk.
  Shared<std::string> script;
  std::optional<Forewarning> forewarning;
  SoftLimits limits;  ///< Only those that differ from the keeper's own.
  GpuVendor gpu_vendor = GpuVendor::nvidia;
  std::vector<std::int64_t> gpu_locks;  ///< The keeper holds these too, in case its worker dies.
  bool is_slurm_job = false;
  ROTA_FIELDS(command, environment, cwd, umask, files, cpus, visible_gpus, request,
              output_limit_bytes, credit_bytes, takes_input, fail_fast, successor, cgroup, runtime,
              supervises, sandbox, input_bytes, script, forewarning, limits, gpu_vendor, gpu_locks,
              is_slurm_job)
};

struct Terminate {
  bool at_once = false;  ///< Without the grace period.
  ROTA_FIELDS(at_once)
};

struct SetLimit {
  Duration limit = endless;
  ROTA_FIELDS(limit)
};

/// What a running task may use from now on. Less memory counts once it uses no more than that.
struct Confine {
  std::vector<std::uint32_t> cpus;
  std::int64_t mem_bytes = 0;
  std::string visible_gpus;  ///< Only the GPUs of a child can change.
  ROTA_FIELDS(cpus, mem_bytes, visible_gpus)
};

struct Credit {
  std::uint64_t bytes = 0;
  ROTA_FIELDS(bytes)
};

struct Feed {
  std::string bytes;  ///< Empty closes the standard input.
  ROTA_FIELDS(bytes)
};

/// Starts none of the successors that wait. Answered with `Recalled`.
struct Recall {
  ROTA_FIELDS()
};

struct ToKeeper {
  AttemptId attempt{};
  std::variant<Spawn, Terminate, SetLimit, Credit, Feed, Recall, Confine> order;
  ROTA_FIELDS(attempt, order)
};

struct Printed {
  Stream stream = Stream::out;
  std::string bytes;
  ROTA_FIELDS(stream, bytes)
};

/// The last `Feed` is in the task's pipe.
struct Fed {
  ROTA_FIELDS()
};

/// Every successor that has started has been reported.
struct Recalled {
  ROTA_FIELDS()
};

/// From the stager: the process has ended, and the `Result` follows when the outputs are in place.
struct Vacated {
  ROTA_FIELDS()
};

/// A task that has printed more than this is followed by no successor: its result could have to
/// wait for its output to be sent, and the instance must hear of the hand-over in order.
inline constexpr std::uint64_t most_output_before_successor = std::uint64_t{1} << 20U;

/// A `Result` comes last, when no process of the task is left.
struct FromKeeper {
  AttemptId attempt{};
  std::variant<Printed, Fed, Result, Recalled, Vacated, CacheNews> event;
  std::optional<AttemptId> successor;  ///< With a `Result`: it starts at that result's end.
  Shared<Costs> costs;                 ///< With a `Result`: the keeper's own, since its last.
  ROTA_FIELDS(attempt, event, successor, costs)
};

}  // namespace rota::inline messages
