#include "cli/output/describe.hpp"

#include <fmt/core.h>

#include <cstring>
#include <filesystem>

#include "client/task_rows.hpp"
#include "config/spelling.hpp"
#include "core/model/text.hpp"

namespace rota::cli {

std::string interruption_text(const Interruption& why) {
  const auto job = JobRef{.job = why.for_job}.text();
  switch (why.cause) {
    case Interruption::Cause::preempted: return "preempted by job " + job;
    case Interruption::Cause::reclaimed:
      return why.for_job == JobId{} ? "stopped to give borrowed room back to the parent"
                                    : "preempted by the child that is job " + job;
    case Interruption::Cause::requeued: return "stopped by `rota requeue`";
    case Interruption::Cause::none: break;
  }
  return "stopped by Rota";
}

std::string result_text(const RecordedResult& result) {
  const int signal = result.exit_code - signal_exit_base;
  switch (result.outcome) {
    case Outcome::exited:
      return fmt::format("exit code {}{}", result.exit_code,
                         result.message.empty() ? "" : "; " + result.message);
    case Outcome::signalled:
      return fmt::format("killed by signal {} ({})", signal, strsignal(signal));
    case Outcome::out_of_memory: return "out of memory: it went over what it was granted";
    case Outcome::out_of_disk: return "out of disk: its sandbox grew by more than it was granted";
    case Outcome::timeout: return "reached its time limit";
    case Outcome::stopped: return interruption_text(result.interruption);
    case Outcome::launch_failed:
      return fmt::format("exit code {}, {}", result.exit_code, result.message);
    default: return result.message.empty() ? "lost with its worker" : result.message;
  }
}

std::string reason_text(const TaskRow& task) {
  switch (task.reason) {
    case Reason::none:
    case Reason::held: return {};
    case Reason::returned: return "given back to the parent";
    case Reason::user: return "on request";
    case Reason::damaged: return "its record in the journal cannot be read";
    case Reason::cancelling: return "being cancelled";
    case Reason::fail_fast: return "another task failed, under --fail-fast";
    case Reason::interrupted:
      return fmt::format("its worker or instance was stopped, under {}",
                         task.options->process.has_terminal ? "--pty" : "--no-requeue");
    case Reason::dependency:
      if (task.state != State::cancelled) return "awaits a dependency";
      return task.broken_by ? "its " + broken_by_text(*task.broken_by)
                            : "a dependency can no longer hold";
    default: break;
  }
  const auto* result = client::final_result(task);
  return result != nullptr ? result_text(*result) : std::string{name_of(task.reason)};
}

std::string ending_text(const TaskRow& task) {
  const char* verb = task.state == State::timeout ? "timed out" : "failed";
  return fmt::format("{} {}{} {}: {}", task.id.index ? "task" : "job", task.id.text(),
                     task.row ? " (" + in_quotes(task.row->item(0)) + ")" : "",
                     task.state == State::cancelled ? "was cancelled" : verb, reason_text(task));
}

std::string broken_by_text(const BrokenBy& cause) {
  std::string ending{name_of(cause.state)};
  if (cause.state == State::timeout) ending = "timed out";
  if (cause.state == State::cancelled) ending = "was cancelled";
  return fmt::format("dependency {} {}", cause.task.text(), ending);
}

std::string change_text(Verb verb, std::int64_t count) {
  const auto tasks = counted(count, "task");
  switch (verb) {
    case Verb::cancel: return "cancelled " + tasks;
    case Verb::hold: return "held " + tasks;
    case Verb::release: return "released " + tasks;
    case Verb::update: return "updated " + tasks;
    case Verb::signal: return "signalled " + tasks;
    case Verb::retry:
    case Verb::requeue: break;
  }
  return tasks + " will run again";
}

std::string listed_id_text(const TaskRow& task) {
  constexpr std::size_t longest = 20;
  if (!task.folded) return task.id.text();
  const auto& indices = task.options->indices;
  const auto text = indices.text();
  // A range in brackets names those of its indices that the job has.
  return fmt::format("{}_[{}]", task.id.text(),
                     text.size() <= longest ? text
                                            : fmt::format("{}-{}", indices.runs.front().first,
                                                          indices.runs.back().last()));
}

std::string shortened(const std::string& text, std::size_t longest) {
  if (text.size() <= longest) return text;
  auto end = longest - 3;
  while (end > 0 && (static_cast<unsigned char>(text[end]) & 0xc0U) == 0x80) --end;
  return text.substr(0, end) + "...";
}

std::string folder_text(const JobOptions& options) {
  return options.process.cwd.empty()
             ? options.process.submit_folder
             : (std::filesystem::path{options.process.submit_folder} / options.process.cwd)
                   .string();
}

std::vector<std::string> stage_in_text(const JobOptions& options) {
  std::vector<std::string> texts;
  if (!options.staging) return texts;
  for (const auto& file : options.staging->inputs)
    texts.push_back(file.name.empty() ? file.path : file.path + ":" + file.name);
  return texts;
}

std::vector<std::string> stage_out_text(const JobOptions& options) {
  std::vector<std::string> texts;
  if (!options.staging) return texts;
  for (const auto& file : options.staging->outputs)
    texts.push_back(file.path.empty() ? file.name : file.name + ":" + file.path);
  return texts;
}

std::string category_of(const TaskRow& task) {
  return task.options->size ? facts_of(task.name, task.command, *task.options).category : "";
}

std::vector<std::string> dependencies_text(const JobOptions& options) {
  static constexpr std::array kinds{"ok", "any", "fail", "each", "start"};
  std::vector<std::string> texts;
  texts.reserve(options.dependencies.size());
  for (const auto& [kind, on, is_local, is_alternative, delay] : options.dependencies) {
    texts.push_back(fmt::format("{}after-{} {}{}", is_alternative && !texts.empty() ? "or " : "",
                                kinds.at(raw(kind)), on.text(),
                                delay > Duration{} ? " +" + duration_text(delay) : ""));
  }
  return texts;
}

}  // namespace rota::cli
