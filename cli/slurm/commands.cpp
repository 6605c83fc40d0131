#include "cli/slurm/commands.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <pwd.h>
#include <unistd.h>

#include <csignal>

#include "cli/verbs.hpp"
#include "config/slurm/script.hpp"
#include "config/spelling.hpp"
#include "config/units.hpp"
#include "core/model/errors.hpp"
#include "os/system.hpp"

namespace rota {
namespace {

/// A task of Rota's can have the first eight. A client may ask for any.
constexpr std::array<SlurmState, 18> slurm_states{{{"PD", "PENDING"},
                                                   {"R", "RUNNING"},
                                                   {"CG", "COMPLETING"},
                                                   {"CD", "COMPLETED"},
                                                   {"F", "FAILED"},
                                                   {"TO", "TIMEOUT"},
                                                   {"CA", "CANCELLED"},
                                                   {"OOM", "OUT_OF_MEMORY"},
                                                   {"NF", "NODE_FAIL"},
                                                   {"S", "SUSPENDED"},
                                                   {"ST", "STOPPED"},
                                                   {"CF", "CONFIGURING"},
                                                   {"PR", "PREEMPTED"},
                                                   {"BF", "BOOT_FAIL"},
                                                   {"DL", "DEADLINE"},
                                                   {"RQ", "REQUEUED"},
                                                   {"RH", "REQUEUE_HOLD"},
                                                   {"SE", "SPECIAL_EXIT"}}};
/// How long an ended job is listed, unless it is asked for by its id.
constexpr Duration ended_job_age = std::chrono::minutes{5};

const SlurmState& slurm_state_named(std::string_view name) {
  std::vector<std::string> known;
  for (const auto& state : slurm_states) {
    if (lower_case(name) == lower_case(state.brief) || lower_case(name) == lower_case(state.full))
      return state;
    known.emplace_back(state.full);
  }
  throw InputError(unknown_name("state", name, known));
}

std::vector<std::string> listed(const Options& options, const char* name) {
  const auto list = options.get(name);
  const auto items = list ? split(*list, ',') : std::vector<std::string_view>{};
  return {items.begin(), items.end()};
}

/// `12`, `12_7`, `12_[1-3,5]`, or several of those joined by commas.
void add_job_refs(std::string_view text, std::vector<JobRef>& ids) {
  constexpr std::uint32_t most_named_tasks = 1'000'000;
  if (text.empty()) throw InputError("a job's id is empty");
  while (!text.empty()) {
    const auto open = text.find("_[");
    const auto close = open < text.find(',') ? text.find(']') : 0;
    const auto one = text.substr(0, text.find(',', close));
    text.remove_prefix(std::min(one.size() + 1, text.size()));
    if (close == 0 || !one.ends_with(']')) {
      ids.push_back(parse_job_ref(one));
      continue;
    }
    const auto job = parse_job_ref(one.substr(0, open)).job;
    const auto indices = parse_array("an id", one.substr(open + 2, close - open - 2)).indices;
    if (indices.tasks() > most_named_tasks)
      throw InputError(in_quotes(one) + " names too many tasks: name the whole job");
    for (Position position = 0; position < indices.tasks(); ++position)
      ids.push_back({job, indices.index_at(position)});
  }
}

}  // namespace

std::optional<int> run_as_slurm(int argc, char** argv) {
  using Runner = int (*)(const std::vector<std::string>&);
  static constexpr std::array<std::pair<std::string_view, Runner>, 5> commands{
      {{"sbatch", sbatch_command},
       {"squeue", squeue_command},
       {"sacct", sacct_command},
       {"scancel", scancel_command},
       {"srun", srun_command}}};
  const std::string_view path = argc > 0 ? argv[0] : "";
  const auto name = path.substr(path.rfind('/') + 1);
  const auto* const command =
      std::ranges::find(commands, name, [](const auto& entry) { return entry.first; });
  if (command == commands.end()) return std::nullopt;
  fill_standard_descriptors();
  std::ignore = std::signal(SIGCHLD, SIG_DFL);
  try {
    const int status = command->second({argv + 1, argv + argc});
    flush_output();
    return status;
  } catch (const std::exception& error) {
    write_all(STDERR_FILENO, fmt::format("{}: error: {}\n", name, printable(error.what())));
    return 1;
  }
}

bool answers_help(const Options& options, std::string_view usage, const SlurmFlags& flags) {
  // Clients choose their options by the version, and this is the one that the tests compare with.
  if (options.has("version")) print("slurm 22.05.0 (Rota " ROTA_VERSION ")\n");
  if (options.has("help"))
    print(fmt::format(
        "Usage: {}\nThis is Rota's stand-in for Slurm's command. $ROTA_DIR names the instance.\n{}",
        usage, describe_flags(flags)));
  return options.has("version") || options.has("help");
}

std::string user_name() {
  const auto* entry = getpwuid(getuid());
  return entry != nullptr ? entry->pw_name : std::to_string(getuid());
}

std::string read_script(const std::string& path) {
  const auto file = path.empty() ? Fd{dup(STDIN_FILENO)} : try_open(path, O_RDONLY);
  std::string text;
  auto count = file ? ssize_t{1} : -1;
  while (count > 0 && text.size() <= largest_script_bytes)
    count = read_some(file.get(), text, SIZE_MAX);
  if (count < 0)
    throw InputError(fmt::format(
        "cannot read {}: {}", path.empty() ? "the script" : in_quotes(path), system_error_text()));
  return text;
}

SlurmState slurm_state_of(const TaskRow& task) {
  if (task.reason == Reason::cancelling) return slurm_state_named("CG");
  if (task.reason == Reason::out_of_memory) return slurm_state_named("OOM");
  return slurm_state_named(task.state == State::held ? "PD" : name_of(task.state));
}

TaskFilter::TaskFilter(const Options& options, const std::vector<std::string>& ids,
                       const std::string& states, std::optional<TimePoint> since)
    : names_(listed(options, "name")),
      nodes_(listed(options, "nodelist")),
      since_(since.value_or(ids.empty() ? wall_clock() - ended_job_age : TimePoint{})),
      has_states_(!states.empty()) {
  for (const auto& list : ids) add_job_refs(list, ids_);
  if (const auto users = listed(options, "user"); !users.empty())
    is_own_user_ = std::ranges::count(users, user_name()) +
                       std::ranges::count(users, std::to_string(getuid())) >
                   0;
  for (const auto name : split(states.empty() ? std::string_view{"PD,R,CG"} : states, ',')) {
    if (lower_case(name) != "all") states_.emplace_back(slurm_state_named(name).brief);
    for (const auto& state : slurm_states) {
      if (lower_case(name) == "all") states_.emplace_back(state.brief);
    }
  }
}

bool TaskFilter::takes(const TaskRow& task) const {
  const auto is_there = [&](const std::string& node) {
    return !task.attempts.empty() && std::ranges::count(task.attempts.back().workers, node) > 0;
  };
  return is_own_user_ && std::ranges::count(states_, slurm_state_of(task).brief) > 0 &&
         (names_.empty() || std::ranges::count(names_, task.name) > 0) &&
         (nodes_.empty() ||
          (task.state >= State::running && std::ranges::any_of(nodes_, is_there)));
}

std::vector<JobRef> TaskFilter::for_each(
    Client& client, bool with_reasons,
    const std::function<void(const TaskRow&, const Explanation&)>& visit) const {
  ListTasks request{.commands = true, .since = since_};
  if (std::ranges::all_of(states_, [](const auto& state) {
        return state == "PD" || state == "R" || state == "CG";
      }))
    request.states = {State::pending, State::held, State::running};
  const auto list = [&] {
    const auto filtered = [&](const TaskRow& task, const Explanation& why) {
      if (takes(task)) visit(task, why);
    };
    with_reasons ? for_each_explained(client, request, true, filtered)
                 : for_each_task(client, request, [&](const TaskRow& task) { filtered(task, {}); });
  };
  if (ids_.empty()) list();
  std::vector<JobRef> unknown;
  for (const auto& id : ids_) {
    request.targets = {Target::of(id)};
    try {
      list();
    } catch (const InputError&) {
      unknown.push_back(id);
    }
  }
  return unknown;
}

std::vector<JobRef> TaskFilter::for_each_line(
    Client& client, bool with_reasons, bool fold,
    const std::function<void(const QueueLine&)>& visit) const {
  std::optional<QueueLine> pending;
  const auto flush = [&] {
    if (pending) visit(*std::exchange(pending, std::nullopt));
  };
  auto unknown = for_each(client, with_reasons, [&](const TaskRow& task, const Explanation& why) {
    if (pending && pending->task.id.job != task.id.job) flush();
    if (!task.id.index || task.state >= State::running || !fold || !task.attempts.empty())
      return visit({task, why, {}});
    if (pending && *task.id.index <= pending->folded.runs.back().last()) flush();
    if (!pending) pending = {task, why, {}};
    pending->folded.append(*task.id.index, 1, 1);
  });
  flush();
  return unknown;
}

}  // namespace rota
