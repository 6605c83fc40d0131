#include "cli/slurm/columns.hpp"

#include <fmt/core.h>
#include <grp.h>
#include <unistd.h>

#include "cli/output/command_line.hpp"
#include "cli/output/describe.hpp"
#include "cli/output/terminal.hpp"
#include "cli/slurm/commands.hpp"
#include "client/task_rows.hpp"
#include "config/slurm/dependencies.hpp"
#include "config/slurm/ids.hpp"
#include "config/slurm/values.hpp"
#include "config/spelling.hpp"
#include "core/model/errors.hpp"
#include "core/model/node_names.hpp"
#include "core/worker/as_slurm.hpp"
#include "core/worker/task_files.hpp"
#include "os/system.hpp"

namespace rota::cli {

namespace {

using Line = const QueueLine&;

std::int64_t whole_cpus(std::int64_t milli) { return (milli + whole - 1) / whole; }
std::int64_t mebibytes_in(std::int64_t bytes) { return (bytes + (1 << 20) - 1) >> 20; }

std::string index_text(Line line) {
  const auto most = line.task.options->max_running;
  if (line.folded.is_array())
    return line.folded.text() + (most > 0 ? fmt::format("%{}", most) : "");
  return line.task.id.index ? std::to_string(*line.task.id.index) : "N/A";
}

std::string job_text(Line line) { return config::slurm_id_text({.job = line.task.id.job}); }

std::string id_text(Line line) {
  return line.folded.is_array() ? fmt::format("{}_[{}]", job_text(line), index_text(line))
                                : config::slurm_id_text(line.task.id);
}

std::string number_text(Line line) {
  return line.folded.is_array() ? job_text(line)
                                : std::to_string(worker::slurm_number(line.task.id));
}

std::optional<WallTime> start_of(Line line) {
  const auto* attempt = client::current_attempt(line.task);
  return attempt != nullptr ? attempt->start : line.why.start;
}

std::string nodes_text(Line line) {
  const auto* attempt = client::current_attempt(line.task);
  return attempt != nullptr ? node_list_text(attempt->workers) : "";
}

std::string slurm_reason(Line line) {
  if (line.task.state == State::held) return "JobHeldUser";
  switch (line.why.reason != Reason::none ? line.why.reason : line.task.reason) {
    case Reason::dependency:
      return line.task.state == State::cancelled ? "DependencyNeverSatisfied" : "Dependency";
    case Reason::resources:
    case Reason::constraint: return "Resources";
    case Reason::order:
    case Reason::reservation:
    case Reason::queue_depth: return "Priority";
    case Reason::no_worker_fits: return "ReqNodeNotAvail";
    case Reason::max_running: return "JobArrayTaskLimit";
    case Reason::submit_time: return "BeginTime";
    case Reason::exit_code: return "NonZeroExitCode";
    case Reason::signal:
    case Reason::launch_failed: return "JobLaunchFailure";
    case Reason::time_limit: return "TimeLimit";
    case Reason::out_of_memory: return "OutOfMemory";
    default: return "None";
  }
}

std::string place_or_reason(Line line) {
  const auto state = line.task.state;
  const bool has_a_reason =
      state < State::running || state == State::failed || state == State::timeout;
  return has_a_reason ? "(" + slurm_reason(line) + ")" : nodes_text(line);
}

std::string dependency_text(Line line) {
  const auto& dependencies = line.task.options->dependencies;
  const bool waits = !dependencies.empty() && line.task.state < State::running;
  return waits ? config::slurm_dependencies_text(dependencies) : "(null)";
}

std::string end_text(Line line) {
  const auto start = start_of(line);
  const auto limit = client::request_of(line.task).limit;
  if (line.task.end || !start || limit == endless) return timestamp_text(line.task.end);
  return timestamp_text(*start + limit);
}

std::string time_left_text(Line line) {
  const auto limit = client::request_of(line.task).limit;
  return config::slurm_time_text(limit == endless ? endless : limit - time_used(line));
}

std::string gpus_per_node_text(Line line) {
  const auto milli = client::request_of(line.task).each.gpus_milli;
  return milli > 0 ? "gres:gpu:" + milli_text(milli) : "N/A";
}

std::string tres_text(Line line) {
  const auto& request = client::request_of(line.task);
  auto text = fmt::format("cpu={}", cpus_of(line));
  if (request.each.gpus_milli > 0)
    text += ",gres/gpu=" + milli_text(request.each.gpus_milli * request.nodes);
  if (request.each.mem_bytes > 0)
    text += fmt::format(",mem={}M", mebibytes_in(request.each.mem_bytes) * request.nodes);
  return text + fmt::format(",node={}", request.nodes);
}

/// Writes how the task ended as `STATUS:SIGNAL`.
std::string exit_text(Line line) {
  const auto* result = client::final_result(line.task);
  if (result == nullptr || !result->has_exit_code()) return "0:0";
  return result->outcome != Outcome::exited && result->exit_code > signal_exit_base
             ? fmt::format("0:{}", result->exit_code - signal_exit_base)
             : fmt::format("{}:0", result->exit_code);
}

std::string first_node_text(Line line) {
  const auto* attempt = client::current_attempt(line.task);
  return attempt != nullptr && !attempt->workers.empty() ? attempt->workers.front() : "n/a";
}

template <Stream stream>
std::string log_path_text(Line line) {
  const auto& task = line.task;
  return worker::output_path(*task.options, stream, task.id, task.row.get(),
                             task.attempts.empty() ? "%N" : first_node_text(line));
}

/// Lists the nodes that the job must have, or with `is_excluded` those that it must not.
template <bool is_excluded>
std::string named_nodes_text(Line line) {
  for (const auto& selector : line.task.options->request.rules->require) {
    if (selector.label == "name" && selector.negated == is_excluded)
      return node_list_text(selector.values);
  }
  return "";
}

template <std::string SlurmNotes::*note>
std::string note_text(Line line) {
  const auto& text = slurm_job_of(line.task).notes.*note;
  return text.empty() ? "(null)" : text;
}

std::string partition_text(Line line) {
  const auto& named = slurm_job_of(line.task).notes.partition;
  if (named.empty()) return default_partition;
  return line.task.state < State::running ? named : named.substr(0, named.find(','));
}

std::string user_text(Line /*line*/) {
  static const auto user = os::user_name();
  return user;
}

std::string group_text(Line /*line*/) {
  const auto* entry = getgrgid(getgid());
  return entry != nullptr ? entry->gr_name : std::to_string(getgid());
}

std::string restarts_text(Line line) {
  const auto started = line.task.attempts.empty() ? 0 : line.task.attempts.back().number;
  return std::to_string(started - (client::current_attempt(line.task) != nullptr ? 1 : 0));
}

std::string pending_time_text(Line line) {
  const auto* attempt = client::current_attempt(line.task);
  const auto until = attempt != nullptr ? attempt->start : line.task.end.value_or(os::wall_now());
  return std::to_string(std::max(until - line.task.submitted, Duration{}) /
                        std::chrono::seconds{1});
}

std::string priority_text(Line line) { return std::to_string(line.task.options->priority); }
std::string submitted_text(Line line) { return timestamp_text(line.task.submitted); }
// These are for the fields of things that Rota does not have. They print what Slurm does for none.
std::string null_text(Line /*line*/) { return "(null)"; }
std::string any_text(Line /*line*/) { return "*"; }
std::string not_applicable(Line /*line*/) { return "N/A"; }

struct QueueColumn {
  FieldName field;
  std::string (*value)(Line) = nullptr;
};

constexpr QueueColumn queue_columns[] = {
    {{'i', "jobarrayid", "JOBID"}, id_text},
    {{'A', "jobid", "JOBID"}, number_text},
    {{'F', "arrayjobid", "ARRAY_JOB_ID"}, job_text},
    {{'K', "arraytaskid", "ARRAY_TASK_ID"}, index_text},
    {{'j', "name", "NAME"}, [](Line line) { return line.task.name; }},
    {{'u', "username", "USER"}, user_text},
    {{'U', "userid", "UID"}, [](Line) { return std::to_string(getuid()); }},
    {{'g', "groupname", "GROUP"}, group_text},
    {{'G', "groupid", "GROUP"}, [](Line) { return std::to_string(getgid()); }},
    {{'t', "statecompact", "ST"},
     [](Line line) -> std::string { return slurm_state_of(line.task).brief; }},
    {{'T', "state", "STATE"},
     [](Line line) -> std::string { return slurm_state_of(line.task).full; }},
    {{'M', "timeused", "TIME"}, [](Line line) { return config::slurm_time_text(time_used(line)); }},
    {{'l', "timelimit", "TIME_LIMIT"},
     [](Line line) { return config::slurm_time_text(client::request_of(line.task).limit); }},
    {{'L', "timeleft", "TIME_LEFT"}, time_left_text},
    {{'V', "submittime", "SUBMIT_TIME"}, submitted_text},
    {{0, "eligibletime", "ELIGIBLE_TIME"}, submitted_text},
    {{0, "pendingtime", "PENDING_TIME"}, pending_time_text},
    {{'S', "starttime", "START_TIME"}, [](Line line) { return timestamp_text(start_of(line)); }},
    {{'e', "endtime", "END_TIME"}, end_text},
    {{'D', "numnodes", "NODES"},
     [](Line line) { return std::to_string(client::request_of(line.task).nodes); }},
    {{'C', "numcpus", "CPUS"}, [](Line line) { return std::to_string(cpus_of(line)); }},
    {{'c', "mincpus", "MIN_CPUS"},
     [](Line line) {
       return std::to_string(whole_cpus(client::request_of(line.task).each.cpus_milli));
     }},
    {{0, "numtasks", "TASKS"},
     [](Line line) {
       return std::to_string(std::max<std::int64_t>(slurm_job_of(line.task).tasks, 1));
     }},
    {{0, "cpus-per-task", "CPUS_PER_TASK"},
     [](Line line) {
       return std::to_string(std::max<std::int64_t>(slurm_job_of(line.task).cpus_per_task, 1));
     }},
    {{'m', "minmemory", "MIN_MEMORY"},
     [](Line line) { return slurm_size_text(client::request_of(line.task).each.mem_bytes); }},
    {{'d', "mintmpdisk", "MIN_TMP_DISK"},
     [](Line line) { return slurm_size_text(client::request_of(line.task).each.disk_bytes); }},
    {{'b', "tres-per-node", "TRES_PER_NODE"}, gpus_per_node_text},
    {{0, "gres", "TRES_PER_NODE"}, gpus_per_node_text},
    {{0, "tres-alloc", "TRES_ALLOC"}, tres_text},
    {{0, "tres", "TRES_ALLOC"}, tres_text},
    {{'N', "nodelist", "NODELIST"}, nodes_text},
    {{'B', "batchhost", "EXEC_HOST"}, first_node_text},
    {{'n', "reqnodes", "REQ_NODES"}, named_nodes_text<false>},
    {{'x', "excnodes", "EXC_NODES"}, named_nodes_text<true>},
    {{'r', "reason", "REASON"}, slurm_reason},
    {{'R', "reasonlist", "NODELIST(REASON)"}, place_or_reason},
    {{'E', "dependency", "DEPENDENCY"}, dependency_text},
    {{'Q', "prioritylong", "PRIORITY"}, priority_text},
    {{'p', "priority", "PRIORITY"}, priority_text},
    {{'y', "nice", "NICE"},
     [](Line line) { return std::to_string(-std::int64_t{line.task.options->priority}); }},
    {{'o', "command", "COMMAND"}, [](Line line) { return command_text(line.task.command); }},
    {{'Z', "workdir", "WORK_DIR"}, [](Line line) { return folder_text(*line.task.options); }},
    {{0, "stdout", "STDOUT"}, log_path_text<Stream::out>},
    {{0, "stderr", "STDERR"}, log_path_text<Stream::err>},
    {{0, "stdin", "STDIN"},
     [](Line line) {
       const auto& path = slurm_job_of(line.task).input;
       return path.empty() ? "/dev/null" : path;
     }},
    {{0, "exit_code", "EXIT_CODE"}, exit_text},
    {{0, "requeue", "REQUEUE"},
     [](Line line) -> std::string { return line.task.options->requeue ? "1" : "0"; }},
    {{0, "restartcnt", "RESTART_COUNT"}, restarts_text},
    {{0, "batchflag", "BATCH_FLAG"},
     [](Line line) -> std::string { return slurm_job_of(line.task).is_allocation ? "0" : "1"; }},
    {{0, "cluster", "CLUSTER"}, [](Line) -> std::string { return default_partition; }},
    {{'P', "partition", "PARTITION"}, partition_text},
    {{'a', "account", "ACCOUNT"}, note_text<&SlurmNotes::account>},
    {{'q', "qos", "QOS"}, note_text<&SlurmNotes::qos>},
    {{'k', "comment", "COMMENT"}, note_text<&SlurmNotes::comment>},
    {{'f', "feature", "FEATURES"}, note_text<&SlurmNotes::constraint>},
    {{'Y', "schednodes", "SCHEDNODES"}, null_text},
    {{'v', "reservation", "RESERVATION"}, null_text},
    {{'w', "wckey", "WCKEY"}, null_text},
    {{'W', "licenses", "LICENSES"}, null_text},
    {{'H', "sockets", "SOCKETS_PER_NODE"}, any_text},
    {{'I', "cores", "CORES_PER_SOCKET"}, any_text},
    {{'J', "threads", "THREADS_PER_CORE"}, any_text},
    {{'z', "sct", "S:C:T"}, [](Line) -> std::string { return "*:*:*"; }},
    {{'h', "oversubscribe", "OVER_SUBSCRIBE"}, [](Line) -> std::string { return "OK"; }},
    {{'O', "contiguous", "CONTIGUOUS"}, [](Line) -> std::string { return "0"; }},
    {{'X', "corespec", "CORE_SPEC"}, not_applicable},
    {{0, "deadline", "DEADLINE"}, not_applicable},
    {{0, "hetjobid", "HET_JOB_ID"}, not_applicable},
    {{0, "hetjoboffset", "HET_JOB_OFFSET"}, not_applicable},
    {{0, "tres-per-job", "TRES_PER_JOB"}, not_applicable},
    {{0, "tres-per-task", "TRES_PER_TASK"}, not_applicable},
};

}  // namespace

std::vector<FieldName> queue_fields() {
  std::vector<FieldName> fields;
  for (const auto& column : queue_columns) fields.push_back(column.field);
  return fields;
}

std::string queue_value_at(std::size_t field, Line line) {
  return queue_columns[field].value(line);
}

std::string queue_value(char letter, Line line) {
  for (const auto& [field, value] : queue_columns) {
    if (field.letter == letter) return value(line);
  }
  throw InputError("the field " + in_quotes({&letter, 1}) + " is unknown");
}

std::string queue_value(std::string_view name, Line line) {
  for (const auto& [field, value] : queue_columns) {
    if (field.name == name) return value(line);
  }
  throw InputError("the field " + in_quotes(name) + " is unknown");
}

Duration time_used(Line line) {
  const auto* attempt = client::current_attempt(line.task);
  return attempt == nullptr ? Duration{} : line.task.end.value_or(os::wall_now()) - attempt->start;
}

std::int64_t cpus_of(Line line) {
  const auto stated = slurm_job_of(line.task).cpus;
  return stated > 0 ? stated : whole_cpus(client::request_of(line.task).all_cpus_milli());
}

std::string clock_text(Duration length) {
  const auto text = config::slurm_time_text(length);
  constexpr std::string_view zero = "00:00:00";
  return std::string{zero.substr(0, zero.size() - std::min(text.size(), zero.size()))} + text;
}

std::string timestamp_text(std::optional<WallTime> time) {
  if (!time) return "N/A";
  // Slurm also takes the names `standard` and `relative` here. Both get the standard form.
  static const auto chosen = os::environment_variable("SLURM_TIME_FORMAT").value_or("");
  const char* format = chosen.find('%') != std::string::npos ? chosen.c_str() : "%Y-%m-%dT%H:%M:%S";
  return local_time(*time, format);
}

std::string slurm_size_text(std::int64_t bytes) {
  const auto mebibytes = mebibytes_in(bytes);
  if (mebibytes == 0) return "0";
  return mebibytes % 1024 == 0 ? fmt::format("{}G", mebibytes / 1024)
                               : fmt::format("{}M", mebibytes);
}

}  // namespace rota::cli
