// The stand-in for `sacct`, which clients such as Parsl prefer to `squeue`. Without it they would
// find a cluster's own, and take its jobs for Rota's jobs with the same ids.
#include <fmt/core.h>

#include "cli/commands/commands.hpp"
#include "cli/slurm/columns.hpp"
#include "cli/slurm/commands.hpp"
#include "client/task_rows.hpp"
#include "config/slurm/values.hpp"
#include "config/spelling.hpp"
#include "config/units.hpp"
#include "core/model/errors.hpp"
#include "os/system.hpp"

namespace rota::cli {
namespace {

struct AccountColumn {
  const char* name;
  int width;  ///< A negative width puts the value on the left.
  std::string (*value)(const QueueLine&);
};

template <char Letter>
std::string as_in_squeue(const QueueLine& line) {
  return queue_value(Letter, line);
}

std::string seconds_text(Duration length) {
  return std::to_string(length / std::chrono::seconds{1});
}

/// Writes the length as `[D-]HH:MM:SS`.
std::string clock_text(Duration length) {
  const auto text = config::slurm_time_text(length);
  constexpr std::string_view zero = "00:00:00";
  return std::string{zero.substr(0, zero.size() - std::min(text.size(), zero.size()))} + text;
}

Duration cpu_time_held(const QueueLine& line) {
  return std::chrono::floor<std::chrono::seconds>(time_used(line)) *
         std::stoll(queue_value('C', line));
}

/// Writes how the task ended as `STATUS:SIGNAL`.
std::string exit_text(const QueueLine& line) {
  const auto* result = client::final_result(line.task);
  if (result == nullptr || !result->has_exit_code()) return "0:0";
  return result->outcome != Outcome::exited && result->exit_code > signal_exit_base
             ? fmt::format("0:{}", result->exit_code - signal_exit_base)
             : fmt::format("{}:0", result->exit_code);
}

/// Slurm's accounting has a job as cancelled while its processes are still ending.
std::string account_state(const QueueLine& line) {
  return line.task.reason == Reason::cancelling ? "CANCELLED" : slurm_state_of(line.task).full;
}

std::string resources_text(const QueueLine& line) {
  const auto& request = client::request_of(line.task);
  auto text = "cpu=" + queue_value('C', line);
  if (request.each.gpus_milli > 0)
    text += ",gres/gpu=" + milli_text(request.each.gpus_milli * request.nodes);
  if (request.each.mem_bytes > 0)
    text +=
        fmt::format(",mem={}M", ((request.each.mem_bytes + (1 << 20) - 1) >> 20) * request.nodes);
  return text + ",node=" + queue_value('D', line);
}

bool has_begun(const QueueLine& line) { return client::current_attempt(line.task) != nullptr; }
std::string blank(const QueueLine& /*line*/) { return {}; }

/// A shortened name stands for the first column whose name begins with it.
constexpr std::array<AccountColumn, 36> account_columns{{
    {"Account", 10, blank},
    {"AllocCPUS", 10, as_in_squeue<'C'>},
    {"AllocNodes", 10, as_in_squeue<'D'>},
    {"AllocTRES", 10,
     [](const QueueLine& line) { return has_begun(line) ? resources_text(line) : ""; }},
    {"CPUTime", 10, [](const QueueLine& line) { return clock_text(cpu_time_held(line)); }},
    {"CPUTimeRAW", 10, [](const QueueLine& line) { return seconds_text(cpu_time_held(line)); }},
    {"Elapsed", 10, [](const QueueLine& line) { return clock_text(time_used(line)); }},
    {"ElapsedRaw", 10, [](const QueueLine& line) { return seconds_text(time_used(line)); }},
    {"End", 19,
     [](const QueueLine& line) { return line.task.end ? queue_value('e', line) : "Unknown"; }},
    {"ExitCode", 8, exit_text},
    {"JobID", -12, as_in_squeue<'i'>},
    {"JobIDRaw", -12, as_in_squeue<'A'>},
    {"JobName", 10, as_in_squeue<'j'>},
    {"MaxRSS", 10,
     [](const QueueLine& line) {
       const auto* result = client::final_result(line.task);
       return result != nullptr ? fmt::format("{}K", result->peak_mem_bytes >> 10) : "";
     }},
    {"MaxVMSize", 10, blank},
    {"Name", 10, as_in_squeue<'j'>},
    {"NCPUS", 10, as_in_squeue<'C'>},
    {"NNodes", 8, as_in_squeue<'D'>},
    {"NodeList", 15,
     [](const QueueLine& line) {
       return has_begun(line) ? queue_value('N', line) : "None assigned";
     }},
    {"NTasks", 8, blank},
    {"Partition", 10, as_in_squeue<'P'>},
    {"Priority", 10, as_in_squeue<'Q'>},
    {"QOS", 10, blank},
    {"Reason", 22, as_in_squeue<'r'>},
    {"ReqCPUS", 8, as_in_squeue<'C'>},
    {"ReqMem", 10, as_in_squeue<'m'>},
    {"ReqNodes", 8, as_in_squeue<'D'>},
    {"ReqTRES", 10, resources_text},
    {"Start", 19,
     [](const QueueLine& line) -> std::string {
       if (has_begun(line)) return queue_value('S', line);
       return line.task.end ? "None" : "Unknown";
     }},
    {"State", 10, account_state},
    {"Submit", 19, as_in_squeue<'V'>},
    {"Timelimit", 10,
     [](const QueueLine& line) { return clock_text(client::request_of(line.task).limit); }},
    {"TotalCPU", 10,
     [](const QueueLine& line) {
       const auto* result = client::final_result(line.task);
       return clock_text(result != nullptr ? result->cpu_time : Duration{});
     }},
    {"UID", 6, as_in_squeue<'U'>},
    {"User", 9, as_in_squeue<'u'>},
    {"WorkDir", 20, as_in_squeue<'Z'>},
}};

/// Parses one entry of a format, such as `state` or `JobName%-30`.
AccountColumn account_column(std::string_view entry) {
  constexpr int widest = 10'000;
  const auto name = entry.substr(0, entry.find('%'));
  std::vector<std::string> known;
  for (auto column : account_columns) {
    known.emplace_back(column.name);
    if (name.empty() || !lower_case(column.name).starts_with(lower_case(name))) continue;
    if (name != entry)
      column.width = static_cast<int>(config::parse_integer(
          "the width of " + known.back(), entry.substr(name.size() + 1), -widest, widest));
    return column;
  }
  throw InputError(config::unknown_name("field", name, known));
}

/// Prints lines by the options that choose the columns and their layout.
class AccountTable {
 public:
  explicit AccountTable(const config::Options& options)
      : is_parsable_(options.has("parsable") || options.has("parsable2")),
        closes_lines_(!options.has("parsable2")),
        separator_(is_parsable_ ? options.get("delimiter").value_or("|") : " ") {
    // As in Slurm, `--brief` adds three fields to those that are named.
    auto format = options.all("format");
    if (options.has("brief")) format.emplace_back("jobid,state,exitcode");
    if (format.empty())
      format = {os::environment_variable("SACCT_FORMAT")
                    .value_or("jobid,jobname,partition,account,alloccpus,state,exitcode")};
    auto fields = config::join(format, ",");
    std::ranges::replace(fields, ' ', ',');
    for (const auto entry : config::split(fields, ',')) {
      if (!entry.empty()) columns_.push_back(account_column(entry));
    }
  }

  std::string header() const {
    auto names = fill([](const AccountColumn& column) { return std::string{column.name}; });
    if (is_parsable_) return names;
    return names + fill([](const AccountColumn& column) {
             return std::string(static_cast<std::size_t>(std::abs(column.width)), '-');
           });
  }

  std::string text(const QueueLine& line) const {
    return fill([&](const AccountColumn& column) { return printable(column.value(line)); });
  }

 private:
  std::string fill(const std::function<std::string(const AccountColumn&)>& value_of) const {
    std::vector<std::string> cells;
    cells.reserve(columns_.size());
    for (const auto& column : columns_) cells.push_back(fit(value_of(column), column.width));
    return config::join(cells, separator_) + (closes_lines_ ? separator_ : "") + "\n";
  }

  std::string fit(const std::string& value, int signed_width) const {
    const auto width = static_cast<std::size_t>(std::abs(signed_width));
    if (is_parsable_ || width == 0) return value;
    if (fmt::format("{:.{}}", value, width) != value)
      return fmt::format("{:.{}}+", value, width - 1);
    return fmt::format(fmt::runtime(signed_width < 0 ? "{:<{}}" : "{:>{}}"), value, width);
  }

  std::vector<AccountColumn> columns_;
  bool is_parsable_;
  bool closes_lines_;
  std::string separator_;
};

/// Turns a list of steps, such as `12.0,13.batch`, into their jobs. Rota keeps no record of a step.
std::string without_steps(std::string list) {
  for (auto dot = list.find('.'); dot != std::string::npos; dot = list.find('.'))
    list.erase(dot, list.find(',', dot) - dot);
  return list;
}

}  // namespace

int sacct_command(const std::vector<std::string>& words) {
  config::SlurmFlags flags;
  config::add_flags(
      flags, config::SlurmFlag::Use::honoured,
      "brief/b delimiter= endtime/E= fields>format= format/o= help/h helpformat/e jobs/j= name= "
      "nodelist/N= "
      "noheader/n parsable/p parsable2/P starttime/S= state/s= uid>user= user/u= version/V");
  config::add_flags(
      flags, config::SlurmFlag::Use::ignored,
      "accounts/A= allclusters/L allocations/X allusers/a clusters/M= federation local noconvert "
      "partition/r= qos/q= verbose/v");
  config::add_flags(
      flags, config::SlurmFlag::Use::refused,
      "batch-script/B completion/c duplicates/D env-vars file/f= json long/l ncpus/I= "
      "nnodes/i= truncate/T units= yaml");
  config::Options options;
  if (const auto others = config::parse_slurm_flags(flags, words, false, options); !others.empty())
    throw InputError(in_quotes(others[0]) + " is no option: name jobs with -j");
  if (answers_help(options, "sacct [OPTIONS]", flags)) return 0;
  if (options.has("helpformat")) {
    for (const auto& column : account_columns) print(fmt::format("{}\n", column.name));
    return 0;
  }
  const AccountTable table{options};
  const auto ids = options.all("jobs");
  options.remove("jobs");
  for (const auto& list : ids) options.add("jobs", without_steps(list));
  const auto moment = [&](const char* option, const char* otherwise) {
    return config::parse_slurm_moment(option, options.get(option).value_or(otherwise),
                                      os::wall_now());
  };
  const auto until = options.has("endtime") ? moment("endtime", "") : WallTime::max();
  TaskFilter filter{options, "all", moment("starttime", ids.empty() ? "today" : "1970-01-01")};

  const auto client = connect(client::Destination::from_environment());
  if (!options.has("noheader")) print(table.header());
  filter.for_each_line(*client, {.fold_arrays = true}, [&](const QueueLine& line) {
    // Slurm's times are whole seconds.
    if (std::chrono::floor<std::chrono::seconds>(line.task.submitted) <= until)
      print(table.text(line));
  });
  return 0;
}

}  // namespace rota::cli
