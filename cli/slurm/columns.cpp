#include "cli/slurm/columns.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <charconv>

#include "cli/output/describe.hpp"
#include "cli/output/terminal.hpp"
#include "cli/slurm/commands.hpp"
#include "client/task_rows.hpp"
#include "config/slurm/ids.hpp"
#include "config/slurm/values.hpp"
#include "config/spelling.hpp"
#include "core/model/errors.hpp"
#include "core/worker/as_slurm.hpp"
#include "os/system.hpp"

namespace rota::cli {

struct QueueFormat::Column {
  char letter;
  std::string_view name;
  const char* heading;
  std::string (*value)(const QueueLine&);
};

namespace {

using Line = const QueueLine&;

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

std::string timestamp_text(std::optional<WallTime> time) {
  if (!time) return "N/A";
  // Slurm also takes the names `standard` and `relative` here. Both get the standard form.
  static const auto chosen = os::environment_variable("SLURM_TIME_FORMAT").value_or("");
  const char* format = chosen.find('%') != std::string::npos ? chosen.c_str() : "%Y-%m-%dT%H:%M:%S";
  return local_time(*time, format);
}

std::optional<WallTime> start_of(Line line) {
  const auto* attempt = client::current_attempt(line.task);
  return attempt != nullptr ? attempt->start : line.why.start;
}

std::string nodes_text(Line line) {
  const auto* attempt = client::current_attempt(line.task);
  return attempt != nullptr ? config::join(attempt->workers, ",") : "";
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

std::string memory_text(Line line) {
  const auto mebibytes = (client::request_of(line.task).each.mem_bytes + (1 << 20) - 1) >> 20;
  if (mebibytes == 0) return "0";
  return mebibytes % 1024 == 0 ? fmt::format("{}G", mebibytes / 1024)
                               : fmt::format("{}M", mebibytes);
}

std::string dependency_text(Line line) {
  static constexpr std::array kinds{"afterok", "afterany", "afternotok", "aftercorr"};
  std::vector<std::string> terms;
  for (const auto& [kind, on, is_local] : line.task.options->dependencies)
    terms.push_back(fmt::format("{}:{}", kinds.at(raw(kind)), config::slurm_id_text(on)));
  return terms.empty() || line.task.state >= State::running ? "(null)" : config::join(terms, ",");
}

std::string cpus_text(std::int64_t milli) { return std::to_string((milli + whole - 1) / whole); }
std::string null_text(Line /*line*/) { return "(null)"; }

constexpr std::array<QueueFormat::Column, 30> queue_columns{{
    {'i', "jobarrayid", "JOBID", id_text},
    {'A', "jobid", "JOBID", number_text},
    {'F', "arrayjobid", "ARRAY_JOB_ID", job_text},
    {'K', "arraytaskid", "ARRAY_TASK_ID", index_text},
    {'j', "name", "NAME", [](Line line) { return line.task.name; }},
    {'u', "username", "USER",
     [](Line) {
       static const auto user = os::user_name();
       return user;
     }},
    {'U', "userid", "UID", [](Line) { return std::to_string(getuid()); }},
    {'t', "statecompact", "ST",
     [](Line line) -> std::string { return slurm_state_of(line.task).brief; }},
    {'T', "state", "STATE",
     [](Line line) -> std::string { return slurm_state_of(line.task).full; }},
    {'M', "timeused", "TIME", [](Line line) { return config::slurm_time_text(time_used(line)); }},
    {'l', "timelimit", "TIME_LIMIT",
     [](Line line) { return config::slurm_time_text(client::request_of(line.task).limit); }},
    {'L', "timeleft", "TIME_LEFT",
     [](Line line) {
       const auto limit = client::request_of(line.task).limit;
       return config::slurm_time_text(limit == endless ? endless : limit - time_used(line));
     }},
    {'V', "submittime", "SUBMIT_TIME",
     [](Line line) { return timestamp_text(line.task.submitted); }},
    {'S', "starttime", "START_TIME", [](Line line) { return timestamp_text(start_of(line)); }},
    {'e', "endtime", "END_TIME",
     [](Line line) {
       const auto start = start_of(line);
       const auto limit = client::request_of(line.task).limit;
       if (line.task.end || !start || limit == endless) return timestamp_text(line.task.end);
       return timestamp_text(*start + limit);
     }},
    {'D', "numnodes", "NODES",
     [](Line line) { return std::to_string(client::request_of(line.task).nodes); }},
    {'C', "numcpus", "CPUS",
     [](Line line) { return cpus_text(client::request_of(line.task).all_cpus_milli()); }},
    {'c', "mincpus", "MIN_CPUS",
     [](Line line) { return cpus_text(client::request_of(line.task).each.cpus_milli); }},
    {'m', "minmemory", "MIN_MEMORY", memory_text},
    {'b', "tres-per-node", "TRES_PER_NODE",
     [](Line line) {
       const auto milli = client::request_of(line.task).each.gpus_milli;
       return milli > 0 ? "gres:gpu:" + milli_text(milli) : "N/A";
     }},
    {'N', "nodelist", "NODELIST", nodes_text},
    {'r', "reason", "REASON", slurm_reason},
    {'R', "reasonlist", "NODELIST(REASON)", place_or_reason},
    {'E', "dependency", "DEPENDENCY", dependency_text},
    {'Q', "prioritylong", "PRIORITY",
     [](Line line) { return std::to_string(line.task.options->priority); }},
    {'o', "command", "COMMAND", [](Line line) { return command_text(line.task.command); }},
    {'Z', "workdir", "WORK_DIR", [](Line line) { return folder_text(*line.task.options); }},
    {'P', "partition", "PARTITION", [](Line) -> std::string { return "rota"; }},
    {'a', "account", "ACCOUNT", null_text},
    {'q', "qos", "QOS", null_text},
}};

/// Reads `[.]WIDTH` from the start of the text, and leaves the rest. Returns whether the value
/// stands on the right, and the width.
std::pair<bool, std::size_t> take_width(std::string_view& text) {
  constexpr std::size_t widest = 10'000;
  const bool is_on_the_right = text.starts_with('.');
  if (is_on_the_right || text.starts_with('-')) text.remove_prefix(1);
  std::size_t width = 0;
  text = {std::from_chars(text.data(), text.data() + text.size(), width).ptr,
          text.data() + text.size()};
  return {is_on_the_right, std::min(width, widest)};
}

}  // namespace

std::string queue_value(char letter, Line line) {
  const auto* const column = std::ranges::find(queue_columns, letter, &QueueFormat::Column::letter);
  if (column == queue_columns.end())
    throw InputError("the field " + in_quotes({&letter, 1}) + " is not supported by Rota");
  return column->value(line);
}

Duration time_used(Line line) {
  const auto* attempt = client::current_attempt(line.task);
  return attempt == nullptr ? Duration{} : line.task.end.value_or(os::wall_now()) - attempt->start;
}

QueueFormat QueueFormat::from_letters(std::string_view format) {
  QueueFormat result;
  result.fields_.emplace_back();
  while (!format.empty()) {
    if (format[0] != '%' || format.starts_with("%%")) {
      result.fields_.back().suffix += format[0];
      format.remove_prefix(format[0] == '%' ? 2 : 1);
      continue;
    }
    format.remove_prefix(1);
    const auto [is_on_the_right, width] = take_width(format);
    const auto* const column =
        std::ranges::find(queue_columns, format.empty() ? '\0' : format[0], &Column::letter);
    if (column == queue_columns.end() || format.starts_with("all"))
      throw InputError(
          "the field " +
          in_quotes("%" + std::string{format.substr(0, format.starts_with("all") ? 3 : 1)}) +
          " of --format is not supported by Rota");
    result.fields_.push_back(
        {.column = column, .width = width, .is_on_the_right = is_on_the_right});
    format.remove_prefix(1);
  }
  return result;
}

QueueFormat QueueFormat::from_names(std::string_view format) {
  constexpr std::size_t usual_width = 20;
  QueueFormat result;
  for (const auto entry : config::split(format, ',')) {
    const auto name = entry.substr(0, entry.find(':'));
    const auto* const column = std::ranges::find(queue_columns, lower_case(name), &Column::name);
    if (column == queue_columns.end())
      throw InputError("the field " + in_quotes(name) + " of --Format is not supported by Rota");
    auto rest = entry.substr(std::min(name.size() + 1, entry.size()));
    const auto [is_on_the_right, width] = take_width(rest);
    result.fields_.push_back({.column = column,
                              .width = name == entry ? usual_width : width,
                              .is_on_the_right = is_on_the_right,
                              .suffix = std::string{rest}});
  }
  return result;
}

bool QueueFormat::needs_reasons() const {
  return std::ranges::any_of(fields_, [](const Field& field) {
    return field.column != nullptr &&
           std::string_view{"rRSe"}.find(field.column->letter) != std::string_view::npos;
  });
}

template <class Value>
std::string QueueFormat::fill(Value value_of) const {
  std::string text;
  for (const auto& [column, width, is_on_the_right, suffix] : fields_) {
    const auto value = column != nullptr ? value_of(*column) : std::string{};
    text += width == 0
                ? value
                : fmt::format(fmt::runtime(is_on_the_right ? "{0:>{1}.{1}}" : "{0:<{1}.{1}}"),
                              value, width);
    text += suffix;
  }
  return text + "\n";
}

std::string QueueFormat::header() const {
  return fill([](const Column& column) { return std::string{column.heading}; });
}

std::string QueueFormat::text(const QueueLine& line) const {
  return fill([&](const Column& column) { return printable(column.value(line)); });
}

}  // namespace rota::cli
