// jobs and show.
#include <fmt/core.h>

#include "cli/commands/commands.hpp"
#include "cli/commands/tree.hpp"
#include "cli/output/describe.hpp"
#include "cli/output/json.hpp"
#include "cli/output/reasons.hpp"
#include "cli/output/terminal.hpp"
#include "config/spelling.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "os/system.hpp"

namespace rota::cli {
namespace {

std::string shortened(const std::string& text, std::size_t longest) {
  if (text.size() <= longest) return text;
  auto end = longest - 3;
  while (end > 0 && (static_cast<unsigned char>(text[end]) & 0xc0U) == 0x80) --end;
  return text.substr(0, end) + "...";
}

std::string size_column(const Request& request) {
  return (request.nodes > 1 ? fmt::format("{}x", request.nodes) : "") +
         milli_text(request.each.cpus_milli);
}

std::string run_time(const AttemptRow& attempt) {
  return elapsed_text((attempt.result ? attempt.result->end : os::wall_clock()) - attempt.start);
}

std::vector<TextTable::Cell> table_row(const TaskRow& task, const Explanation& why) {
  const auto& request = request_of(task);
  const auto* attempt = current_attempt(task);
  auto id = task.id.text();
  std::vector<std::string> notes;
  if (task.folded) {
    id += "_[" + shortened(task.options->indices.text(), 20) + "]";
    notes.push_back(counts_text(*task.folded));
  }
  if (task.row) notes.push_back(shortened(task.row->item(0), 40));
  if (const auto& origin = task.options->origin)
    notes.push_back(fmt::format("of job {} of {}", raw(origin->job), origin->path));
  if (attempt != nullptr && !attempt->instance.empty()) notes.push_back("in " + attempt->instance);
  if (attempt != nullptr && attempt->backfilled) notes.emplace_back("backfilled");
  if (task.attempts.size() > 1) notes.push_back(counted(std::ssize(task.attempts), "attempt"));
  const bool says_more = why.reason != Reason::none && why.reason != Reason::held;
  if (auto reason = says_more ? brief_reason(why) : reason_text(task); !reason.empty())
    notes.push_back(shortened(reason, 80));
  return {id,
          shortened(task.name, 24),
          state_of(task),
          size_column(request),
          request.limit == endless ? "-" : duration_text(request.limit),
          attempt != nullptr ? time_text(attempt->start) : "-",
          attempt != nullptr ? run_time(*attempt) : "-",
          attempt != nullptr ? shortened(config::join(attempt->workers, "+"), 24) : "-",
          config::join(notes, "; ")};
}

std::string attempt_text(const AttemptRow& attempt) {
  if (attempt.workers.empty() && attempt.result)
    return "not started: " + result_text(*attempt.result);
  std::vector<std::string> places;
  for (std::size_t rank = 0; rank < attempt.workers.size(); ++rank) {
    std::vector<std::string> gpus;
    for (const auto gpu : attempt.parts.at(rank).gpus) gpus.push_back(std::to_string(gpu));
    places.push_back(attempt.workers[rank] +
                     (gpus.empty() ? "" : " (GPU " + config::join(gpus, ",") + ")"));
  }
  return fmt::format(
      "started {} {} on {}; {}", time_text(attempt.start),
      attempt.backfilled ? "by backfill" : "in order",
      config::join(places, ", ") + (attempt.instance.empty() ? "" : ", in " + attempt.instance),
      attempt.result ? result_text(*attempt.result) + " after " + run_time(attempt)
                     : "running for " + run_time(attempt));
}

std::string footprint_text(const Footprint& amounts) {
  std::vector<std::string> texts;
  if (amounts.mem_bytes > 0) texts.push_back(amount_text("mem", amounts.mem_bytes));
  if (amounts.disk_bytes > 0) texts.push_back(amount_text("disk", amounts.disk_bytes));
  return config::join(texts, ", ");
}

std::string transfers_text(const Staged& staged) {
  return fmt::format("{} fetched and {} from the cache in {}; {} sent in {}",
                     size_text(staged.fetched_bytes), size_text(staged.cached_bytes),
                     elapsed_text(staged.input_time), size_text(staged.sent_bytes),
                     elapsed_text(staged.output_time));
}

void print_details(const TaskRow& task, const Explanation& why) {
  const auto& options = *task.options;
  const auto& request = request_of(task);
  TextTable table;
  const auto add = [&](const std::string& label, const std::string& value) {
    if (!value.empty()) table.add({label, value});
  };
  add(task.id.index ? "Task" : "Job", task.id.text());
  add("Name", task.name);
  table.add({"State", state_of(task)});
  why.reason != Reason::none ? add_explanation(task, why, table) : add("Reason", reason_text(task));
  if (task.folded) {
    add("Indices",
        options.indices.text() +
            (options.max_running > 0 ? fmt::format(", {} at once", options.max_running) : ""));
    add("Tasks", counts_text(*task.folded));
  }
  if (task.row) add("Item", task.row->item(0));
  if (options.child)
    add("Instance", options.child->name + ", with preset " + options.child->choice.preset);
  if (const auto& origin = options.origin) {
    add("Portion of", fmt::format("job {} of {}", raw(origin->job), origin->path));
  } else if (options.spread) {
    add("Spread", "among the children");
  }
  add("Command", command_text(task.command));
  add("Folder", folder_text(options));
  add("Variables", config::join(options.env, " "));
  add("Stage in", config::join(staged_text(options, true), ", "));
  add("Stage out", config::join(staged_text(options, false), ", "));
  if (options.is_sized_by_rota()) {
    add("Sizing", size_mode_names.at(raw(options.size->mode)));
    add("Stated", request_text(options.request));
    if (current_attempt(task) != nullptr) add("Granted", request_text(request));
    if (const auto* result = final_result(task)) add("Used", footprint_text(result->used()));
  } else {
    add("Size", request_text(request));
  }
  if (options.ranks > 0) add("Ranks", std::to_string(options.ranks));
  add("Category", category_of(task));
  add("Place", request.rules->text());
  add("Time limit", duration_text(request.limit) + ", grace " + duration_text(request.grace));
  add("Priority", std::to_string(options.priority));
  if (options.retries > 0) add("Retries", std::to_string(options.retries));
  add("Depends on", config::join(dependencies_text(options), ", "));
  add("Output", options.output);
  add("Errors", options.error);
  add("Submitted", time_text(task.submitted));
  for (const auto& attempt : task.attempts)
    add(fmt::format("Attempt {}", attempt.number),
        attempt_text(attempt) +
            (options.is_sized_by_rota()
                 ? ", with " + footprint_text(Footprint::of(attempt.request.each))
                 : ""));
  if (const auto* result = final_result(task); result != nullptr && result->peak_mem_bytes > 0) {
    add("Peak memory", size_text(result->peak_mem_bytes));
    add("CPU time", elapsed_text(result->cpu_time));
  }
  if (const auto* result = final_result(task); result != nullptr && result->staged) {
    add("Peak disk", size_text(result->staged->peak_disk_bytes));
    add("Transfers", transfers_text(*result->staged));
  }
  if (task.end) add("Ended", time_text(*task.end));
  table.print();
}

}  // namespace

int jobs_command(const Invocation& call) {
  ListTasks request{parse_targets(call.operands), parse_states(call.options.all("state"))};
  // Who names a job and a state wants to know which of its tasks those are.
  const bool unfold =
      call.options.has("tasks") || (!request.targets.empty() && !request.states.empty());
  const bool only_unfinished =
      request.targets.empty() && request.states.empty() && !call.options.has("all");
  if (only_unfinished) request.states = {State::pending, State::held, State::running};
  request.fold = !call.json() && !unfold;
  const bool recursive = call.options.has("recursive");
  if (recursive && !request.targets.empty())
    throw InputError(
        "each instance has its own ids: give ids with --at, or --recursive without them");
  std::vector<std::string> header{"ID",    "NAME", "STATE",  "CPUS", "LIMIT",
                                  "START", "RAN",  "WORKER", "NOTE"};
  if (recursive) header.insert(header.begin(), "PATH");
  TextTable table{header};
  bool found = false;
  const auto list = [&](const client::Destination& destination, const std::string& path) {
    for_each_explained(*connect(destination), request, true,
                       [&](const TaskRow& task, const Explanation& why) {
                         found = true;
                         if (call.json()) return print_json(task, false, path);
                         auto row = table_row(task, why);
                         if (recursive) row.insert(row.begin(), path);
                         table.add(std::move(row));
                       });
  };
  if (!recursive) list(call.destination(), "");
  for (const auto& instance : recursive ? read_tree(call.destination()) : std::vector<TreeRow>{}) {
    if (instance.tasks) list(instance.destination, instance.path);
    request.portions = false;  // From here on, the job that each is part of is in the list.
  }
  if (call.json()) return 0;
  found ? table.print()
        : complain(only_unfinished ? "no unfinished jobs (--all lists the ended ones)"
                                   : "no jobs to list");
  return 0;
}

int show_command(const Invocation& call) {
  const ListTasks request{
      .targets = parse_targets(call.operands), .fold = !call.json(), .commands = true};
  bool is_first = true;
  for_each_explained(*connect(call.destination()), request, call.json(),
                     [&](const TaskRow& task, const Explanation& why) {
                       if (!call.json() && !std::exchange(is_first, false)) print("\n");
                       call.json() ? print_json(task, true) : print_details(task, why);
                     });
  return 0;
}

}  // namespace rota::cli
