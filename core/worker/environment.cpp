#include "core/worker/environment.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "core/model/assert.hpp"
#include "core/model/node_names.hpp"
#include "core/model/staging.hpp"
#include "core/model/text.hpp"
#include "core/worker/as_slurm.hpp"
#include "core/worker/call_spawn.hpp"
#include "core/worker/environment_builder.hpp"
#include "core/worker/task_files.hpp"
#include "core/worker/variables.hpp"

namespace rota::worker {
namespace {

template <class Items, class Name>
std::string joined(const Items& items, Name name) {
  std::string result;
  for (const auto& item : items) result.append(name(item)).push_back(',');
  if (!result.empty()) result.pop_back();
  return result;
}

/// Calls `set` with the name and the value of each variable that says which attempt this is.
template <class Setter>
void for_each_task_variable(const Launch& launch, const TaskValues& values, Setter set) {
  const auto& options = *launch.program.options;
  if (!options.child) set("ROTA_JOB_ID", values.id.text());
  set("ROTA_ATTEMPT",
      std::to_string(options.origin ? options.origin->attempt : launch.attempt.number));
  if (values.id.index) {
    set("ROTA_INDEX", std::to_string(*values.id.index));
    set("ROTA_ITEM", values.item());
  }
}

/// Adds the variables that Rota sets for every task.
void add_own_variables(const Launch& launch, std::uint32_t rank, const TaskValues& values,
                       const Hardware& hardware, const Welcome& instance, EnvironmentBuilder& to) {
  const auto& attempt = launch.attempt;
  const auto& origin = launch.program.options->origin;
  const auto set = [&](std::string_view name, std::string_view value) { to.add_own(name, value); };
  set("PWD", working_folder(*launch.program.options, values));
  auto folder = origin ? origin->folder : instance.folder;
  auto path = origin ? origin->path : instance.path;
  if (const auto& child = launch.program.options->child) {
    // A child's command talks to the child, and must not pass for one of its tasks.
    folder += fmt::format("/children/{}", raw(attempt.task.job));
    path = path_below(path, child->name);
  }
  // An interpreter has the same environment for all its calls, and sets the rest for each.
  if (!launch.program.options->calls) for_each_task_variable(launch, values, set);
  set("ROTA_DIR", folder);
  if (!hardware.access_file.empty()) {
    set("ROTA_TASK_DIR", folder);
    set("ROTA_TASK_AT", path);
    set("ROTA_TASK_ACCESS", hardware.access_file);
    set("ROTA_TASK_KEY", launch.task_key);
  }
  set("ROTA_INSTANCE", instance.path);
  set("ROTA_JOB_GROUP", launch.program.options->group);
  set("ROTA_CPUS", milli_text(attempt.request.each.cpus_milli));
  set("ROTA_WORKER", instance.name);
  set("ROTA_RANK", std::to_string(rank));
  set("ROTA_SIZE", std::to_string(attempt.parts.size()));
  set("ROTA_HOSTS", joined(launch.hosts, [](const auto& host) { return host; }));
  // The workers' ids are random, and only the instance and its workers know them.
  if (launch.program.options->ranks > 0)
    set("ROTA_MPI_TOKEN", std::to_string(raw(attempt.parts.front().worker)));
  for (const auto& variable : hardware.gpu_numbering) to.add_own(variable);
  if (launch.program.options->staging)
    set("ROTA_JOB_DIR", working_folder(*launch.program.options, values));
  for (std::size_t nth = 0; values.row != nullptr && nth < values.row->columns.size(); ++nth) {
    const auto& column = values.row->columns[nth];
    const auto add = [&](const std::string& name) {
      set(column_variable(name), values.row->cells[nth]);
    };
    add(column);
    // The name in lower case lets a script work however the table's header is capitalised.
    const auto lower = lower_case(column);
    if (lower != column && std::ranges::count(values.row->columns, lower, lower_case) == 1)
      add(lower);
  }
}

/// Divides the task's whole CPUs among the processes that it is known to run side by side.
std::int64_t threads_per_process(const Launch& launch, std::string_view environment) {
  const auto& options = *launch.program.options;
  const auto nodes = std::ssize(launch.attempt.parts);
  std::int64_t processes = (options.ranks + nodes - 1) / nodes;
  if (options.slurm) {
    const auto tasks = find_variable(environment, "SLURM_NTASKS").value_or("");
    std::from_chars(tasks.data(), tasks.data() + tasks.size(), processes);
    processes = (processes + nodes - 1) / nodes;
  }
  const auto cpus = launch.attempt.request.each.cpus_milli / whole;
  return std::max<std::int64_t>(cpus / std::max<std::int64_t>(processes, 1), 1);
}

/// Returns all the task's variables, but for those that the keeper adds.
Words environment_of(const Launch& launch, std::uint32_t rank, const TaskValues& values,
                     const Hardware& hardware, const Welcome& instance, WallTime start) {
  const auto& options = *launch.program.options;
  EnvironmentBuilder builder{*launch.program.environment};
  // Of two `--env` options for one name, the later counts.
  for (auto stated = options.process.env.rbegin(); stated != options.process.env.rend(); ++stated) {
    const auto name = variable_name(*stated);
    builder.add_stated(std::string{name} + expand(stated->substr(name.size()), values));
  }
  add_own_variables(launch, rank, values, hardware, instance, builder);
  if (options.slurm) {
    const SlurmPlace place{.nodes = node_names(launch.hosts, launch.workers),
                           .workers = launch.workers,
                           .own_node = rank,
                           .folder = instance.folder};
    for (const auto& variable : slurm_variables(options, values.id, launch.attempt, place, start))
      builder.add_own(variable);
  }
  builder.add_inherited();
  return builder.finish(threads_per_process(launch, builder.so_far()));
}

/// Returns the job's limits that differ from the keeper's. Usually none do, and the keeper then
/// makes no system call for them.
SoftLimits limits_to_change(const JobOptions& options, const SoftLimits& inherited) {
  SoftLimits changes;
  if (options.process.limits)
    std::set_difference(options.process.limits->begin(), options.process.limits->end(),
                        inherited.begin(), inherited.end(), std::inserter(changes, changes.end()));
  return changes;
}

/// Describes what a child's attempt runs. That is the child's command on the first rank, if it has
/// one, and otherwise nothing. The command holds none of the child's resources.
void describe_child(const Launch& launch, std::uint32_t rank, const Hardware& hardware,
                    Spawn& spawn) {
  const bool runs_command = launch.program.options->child->has_command && rank == 0 &&
                            launch.attempt.lease != LeaseKind::elastic;
  spawn.command =
      runs_command ? hardware.supervisor + join_words({"--"}) + launch.program.command : Words{};
  spawn.gpus.visible.clear();
  spawn.request.each = {};
  spawn.mem_limit_bytes = 0;
  spawn.cgroup.clear();
}

/// Describes what one node of a Slurm job runs. A node without the script needs neither the job's
/// folder nor its files, which its machine may lack.
void describe_slurm_node(const Launch& launch, std::uint32_t rank, const JobRef& id,
                         const Hardware& hardware, Spawn& spawn) {
  const auto& job = *launch.program.options->slurm;
  SlurmSpawn node{.workdir = hardware.workdir, .serves_steps = job.serves_steps_on(rank)};
  if (launch.attempt.parts.size() > 1 || job.is_allocation)
    node.common_path = common_temporary_path(job, launch.attempt.id);
  spawn.forewarning = job.forewarning;
  if (node.serves_steps) {
    spawn.command = hardware.step_server;
    if (job.is_allocation && rank == 0) spawn.command += join_words({"--for-salloc"});
    spawn.script = nullptr;
    spawn.cwd = "/";
    spawn.output.files = {};
  } else if (!job.input.empty()) {
    node.input = expand_slurm_path(job.input, id, hardware.info.host);
  }
  spawn.slurm = share(std::move(node));
}

Words rank_starter_command(const Launch& launch, std::uint32_t rank, const Hardware& hardware,
                           const Welcome& instance) {
  const auto& attempt = launch.attempt;
  return hardware.rank_starter + (hardware.slice ? join_words({"--at=" + instance.path}) : "") +
         join_words({fmt::format("--attempt={}", raw(attempt.id)), fmt::format("--node={}", rank),
                     fmt::format("--nodes={}", attempt.parts.size()),
                     fmt::format("--ranks={}", launch.program.options->ranks),
                     "--grace=" + duration_text(attempt.request.grace), "--"});
}

}  // namespace

Confine bounds_of(const Attempt& attempt, const Hardware& hardware) {
  const auto& request = attempt.request;
  // An elastic lease has just what its tasks ask for, so only a fixed child has bounds of its own.
  if (attempt.lease == LeaseKind::elastic) return hardware.bounds;
  const auto cpus = hardware.info.cpus_of(not_null(attempt.part_on(hardware.info.id)).cores);
  const bool states_memory =
      request.each.mem_bytes > 0 && !(attempt.is_lease() && request.guess_mem);
  return {.cpus = cpus.empty() ? hardware.bounds.cpus : cpus,
          .mem_bytes = states_memory ? request.each.mem_bytes : hardware.bounds.mem_bytes};
}

Spawn describe_process(const Launch& launch, std::uint32_t rank, const Hardware& hardware,
                       const Welcome& instance, WallTime start) {
  const auto& attempt = launch.attempt;
  const auto& options = *launch.program.options;
  const TaskValues values{{options.origin ? options.origin->job : attempt.task.job,
                           options.indices.index_at(attempt.task.position)},
                          launch.program.table.get()};
  Spawn spawn;
  for (const auto word : split_words(launch.program.command)) {
    spawn.command.append(options.slurm ? std::string{word} : expand(word, values)).push_back('\0');
  }
  if (options.ranks > 0)
    spawn.command = rank_starter_command(launch, rank, hardware, instance) + spawn.command;
  spawn.starts_ranks = options.ranks > 0;
  if (options.process.has_terminal) spawn.command = hardware.terminal_host + spawn.command;
  spawn.forewarning = options.process.warning;
  spawn.may_be_resumed = options.resumes > 0;
  spawn.script = options.process.script;
  spawn.gpus.visible = joined(attempt.parts[rank].gpus,
                              [&](std::uint32_t id) { return hardware.info.gpu_name(id); });
  spawn.gpus.vendor = hardware.gpu_vendor;
  spawn.gpus.files = hardware.gpu_files;
  spawn.environment = environment_of(launch, rank, values, hardware, instance, start);
  spawn.limits = limits_to_change(options, hardware.limits);
  spawn.cwd = working_folder(options, values);
  spawn.umask = options.process.umask;
  spawn.output.files = describe_output_files(launch, values, hardware.info);
  auto bounds = bounds_of(attempt, hardware);
  spawn.cpus = std::move(bounds.cpus);
  spawn.request = attempt.request;
  spawn.mem_limit_bytes = bounds.mem_bytes;
  spawn.successor_queue = hardware.successor_queue;
  spawn.fail_fast = options.fail_fast;
  if (bounds.mem_bytes > 0) spawn.cgroup = hardware.cgroup;
  spawn.runtime = options.process.runtime;
  spawn.output.limit_bytes = static_cast<std::uint64_t>(
      options.streamed ? unlimited : instance.worker_settings.output_limit_bytes);
  spawn.takes_input = options.takes_input && rank == 0;
  spawn.sandbox = describe_sandbox(launch, rank, values, hardware.info, hardware.instance);
  if (options.slurm) describe_slurm_node(launch, rank, values.id, hardware, spawn);
  if (options.child) describe_child(launch, rank, hardware, spawn);
  if (options.calls) {
    Words variables;
    for_each_task_variable(launch, values, [&](std::string_view name, std::string_view value) {
      variables.append(name).append("=").append(value).push_back('\0');
    });
    describe_call(launch, std::move(variables), hardware, instance, spawn);
  }
  return spawn;
}

}  // namespace rota::worker
