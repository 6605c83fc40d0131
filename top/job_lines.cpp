#include "top/job_lines.hpp"

#include <fmt/format.h>

#include <array>
#include <cmath>

#include "cli/output/describe.hpp"
#include "cli/output/reasons.hpp"
#include "cli/output/terminal.hpp"
#include "client/task_rows.hpp"
#include "config/strings.hpp"
#include "core/model/text.hpp"
#include "os/clocks.hpp"

namespace rota::top {
namespace {

constexpr int state_width = 9;
constexpr int cpus_width = 8;
constexpr int memory_width = 11;
constexpr int time_width = 6;

std::string id_cell(const TaskRow& task) {
  return (task.id.index ? " " : "") + cli::listed_id_text(task);
}

/// Below its sweep, a task is better known by its item than by the sweep's name.
std::string name_cell(const TaskRow& task) {
  if (task.options->child) return task.options->child->name + "/";
  return task.row ? task.row->item(0) : task.name;
}

/// Writes an amount of memory in at most five characters.
std::string rough_size(std::int64_t bytes) {
  auto amount = static_cast<double>(bytes) / 1024;
  std::string_view units = "KMGTP";
  for (; amount >= 1000 && units.size() > 1; amount /= 1024) units.remove_prefix(1);
  const bool has_tenths = amount < 10 && std::lround(amount * 10) % 10 != 0;
  return fmt::format("{:.{}f}{}", amount, has_tenths ? 1 : 0, units[0]);
}

std::string progress_text(const Entry& entry, int columns) {
  const auto& tasks = *entry.task.folded;
  const auto ended = tasks.total() - tasks.unfinished();
  std::vector<std::string> parts{
      fmt::format("{} {}/{}", bar_text(ended, tasks.total(), std::clamp(columns / 10, 5, 24)),
                  ended, tasks.total())};
  if (entry.expected_end) parts.push_back("ends ~" + cli::time_text(*entry.expected_end));
  for (const auto state :
       {State::failed, State::timeout, State::cancelled, State::running, State::held}) {
    if (tasks[state] > 0) parts.push_back(fmt::format("{} {}", tasks[state], name_of(state)));
  }
  return config::join(parts, ", ");
}

/// The reason and the start come first, since a narrow screen cuts the rest.
std::string waiting_text(const Entry& entry) {
  const auto& tasks = entry.task.folded;
  const auto ended = tasks ? tasks->total() - tasks->unfinished() : 0;
  const auto progress = ended > 0 ? fmt::format("{}/{}; ", ended, tasks->total()) : "";
  if (!entry.why || entry.why->reason == Reason::none) return progress;
  auto why = *entry.why;
  const auto cause = cli::cause_text(entry.task, why);
  if (why.reason == Reason::held || why.reason == Reason::dependency) return progress + cause;
  const bool is_reserved = std::exchange(why.reserved, false);
  const auto start =
      why.start ? fmt::format("starts {}{}", is_reserved ? "" : "~", cli::time_text(*why.start))
                : "start unknown";
  return fmt::format("{}{}, {}: {}", progress, cli::shortened(cli::brief_reason(why), 28), start,
                     cause);
}

std::string place_text(const AttemptRow& attempt) {
  std::vector<std::string> gpus;
  for (const auto& part : attempt.parts) {
    for (const auto gpu : part.gpus) gpus.push_back(std::to_string(gpu));
  }
  return config::join(attempt.workers, "+") +
         (gpus.empty() ? "" : " GPU " + config::join(gpus, ","));
}

/// Adds what the task really uses, each beside what it has been granted.
void add_use(const Entry& entry, const AttemptRow& attempt, Line& line) {
  const auto& request = attempt.request;
  const auto& result = attempt.result;
  auto use = entry.use;
  if (result && result->peak_mem_bytes > 0 && result->end > attempt.start)
    use = {result->cpu_time * whole / (result->end - attempt.start), result->peak_mem_bytes};
  const auto granted_memory = request.each.mem_bytes * request.nodes;
  line.add((use ? fmt::format("{:.{}f}", static_cast<double>(use->cpus_milli) / whole,
                              use->cpus_milli < 10 * whole ? 2 : 0)
                : "-") +
               "/" + milli_text(request.all_cpus_milli()),
           cpus_width)
      .add((use ? rough_size(use->mem_bytes) : "-") +
               (granted_memory > 0 ? "/" + rough_size(granted_memory) : ""),
           memory_width)
      .add(cli::elapsed_text((result ? result->end : os::wall_now()) - attempt.start), time_width);
}

void add_details(const Entry& entry, int columns, Line& line) {
  const auto& task = entry.task;
  const auto* attempt = client::current_attempt(task);
  const auto reason = cli::reason_text(task);
  if (client::state_of(task) < State::running) {
    line.add(waiting_text(entry));
  } else if (task.folded) {
    line.add(progress_text(entry, columns));
  } else if (attempt == nullptr) {
    line.add(reason);
  } else {
    add_use(entry, *attempt, line);
    line.add(reason.empty() ? place_text(*attempt) : reason);
  }
}

/// Breaks the text at spaces.
void add_wrapped(const std::string& text, int columns, Lines& lines) {
  std::string line;
  for (const auto word : config::split(text, ' ')) {
    if (!line.empty() && std::ssize(line) + std::ssize(word) >= columns)
      lines.emplace_back().add(std::exchange(line, {}));
    line.append(line.empty() ? "" : " ").append(word);
  }
  lines.emplace_back().add(line);
}

std::string pane_title(const TaskRow& task, const LogTail* log) {
  const auto reason = task.folded || !has_ended(task.state) ? "" : cli::reason_text(task);
  if (task.options->child)
    return fmt::format("{} is the child {}: Enter goes into it", task.id.text(),
                       task.options->child->name);
  if (client::state_of(task) < State::running) return "why " + task.id.text() + " waits";
  return "output of " + (log != nullptr ? log->task : task.id).text() +
         (task.row ? " (" + task.row->item(0) + ")" : "") + (reason.empty() ? "" : ": " + reason);
}

}  // namespace

Lines job_lines(std::span<const Entry> entries, const std::optional<JobRef>& chosen, int columns) {
  int id_width = 2;
  int name_width = 4;
  for (const auto& entry : entries) {
    id_width = std::max(id_width, static_cast<int>(id_cell(entry.task).size()));
    name_width = std::max(name_width, static_cast<int>(name_cell(entry.task).size()));
  }
  name_width = std::min(name_width, std::max(columns / 4 - id_width, 8));
  Lines lines(1);
  const std::array<std::pair<const char*, int>, 8> titles{{{"", 1},
                                                           {"ID", id_width},
                                                           {"NAME", name_width},
                                                           {"STATE", state_width},
                                                           {"CPUS", cpus_width},
                                                           {"MEMORY", memory_width},
                                                           {"RAN", time_width},
                                                           {"NOTE", Line::rest}}};
  for (const auto& [title, width] : titles) lines[0].add(title, width, Style::heading);
  for (const auto& entry : entries) {
    const auto state = client::state_of(entry.task);
    auto& line = lines.emplace_back(Line{.is_inverse = entry.task.id == chosen});
    line.add(line.is_inverse ? ">" : "", 1)
        .add(id_cell(entry.task), id_width)
        .add(name_cell(entry.task), name_width)
        .add(std::string{name_of(state)}, state_width, style_of(state));
    add_details(entry, columns, line);
  }
  return lines;
}

Lines pane_lines(const Entry& chosen, const std::optional<LogTail>& log, Size size,
                 int lines_back) {
  const auto* own_log = log && log->entry == chosen.task.id ? &*log : nullptr;
  auto title = "-- " + printable(pane_title(chosen.task, own_log)) + " ";
  title.resize(std::max(title.size(), static_cast<std::size_t>(size.columns)), '-');
  Lines lines{Line{}.add(title, Line::rest, Style::heading)};
  if (chosen.why) {
    add_wrapped(cli::message_of(chosen.task, *chosen.why), size.columns, lines);
  } else if (own_log != nullptr && own_log->lines.empty()) {
    lines.emplace_back().add("(it has printed nothing)");
  } else if (own_log != nullptr) {
    const auto& all = own_log->lines;
    const auto first = std::max<std::ptrdiff_t>(std::ssize(all) - (size.rows - 1) - lines_back, 0);
    for (auto text = all.begin() + first; text != all.end(); ++text)
      lines.emplace_back().add(*text);
  }
  return lines;
}

}  // namespace rota::top
