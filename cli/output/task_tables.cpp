#include "cli/output/task_tables.hpp"

#include <fmt/core.h>

#include <cstring>

#include "cli/output/command_line.hpp"
#include "cli/output/describe.hpp"
#include "cli/output/reasons.hpp"
#include "client/task_rows.hpp"
#include "config/spelling.hpp"
#include "core/model/text.hpp"
#include "os/system.hpp"

namespace rota::cli {
namespace {

/// Returns each request that the row's tasks have. `rota retry` can give a sweep several.
std::vector<Request> requests_of(const TaskRow& task) {
  const auto& options = *task.options;
  if (!task.folded) return {client::request_of(task)};
  std::vector<Request> requests;
  for (auto& [request, tasks] :
       split_by_size({0, options.indices.tasks()}, options.request, options.amendments.get())) {
    if (!tasks.empty()) requests.push_back(std::move(request));
  }
  return requests;
}

/// Describes the least and the greatest amount that the requests have, or `-` if all have `none`.
template <class Amount, class AmountOf, class TextOf>
std::string range_text(const std::vector<Request>& requests, AmountOf amount_of, TextOf text_of,
                       Amount none) {
  const auto [least, most] = std::ranges::minmax_element(requests, {}, amount_of);
  const auto text = [&](const Request& request) -> std::string {
    return amount_of(request) == none ? "none" : text_of(amount_of(request));
  };
  if (text(*least) != text(*most)) return text(*least) + ".." + text(*most);
  return amount_of(*least) == none ? "-" : text(*least);
}

std::string run_time(const AttemptRow& attempt) {
  return elapsed_text((attempt.result ? attempt.result->end : os::wall_now()) - attempt.start);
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

std::string columns_text(const Table& row) {
  std::vector<std::string> texts;
  for (std::size_t nth = 0; nth < row.columns.size(); ++nth)
    texts.push_back(fmt::format("{}={}", row.columns[nth], row.cells[nth]));
  return config::join(texts, ", ");
}

void add_explanation(const TaskRow& task, const Explanation& why, TextTable& table) {
  table.add_field("Reason", std::string{name_of(why.reason)} + ": " + cause_text(task, why));
  table.add_field("In the way", ids_text(why.blocked_by));
  if (why.interruption) table.add_field("Last attempt", interruption_text(why.interruption));
  table.add_field("Avoids", avoidance_text(why));
  table.add_field("Start", start_text(why));
  table.add_field("Time limits", limits_text(why));
}

/// Adds what the task is part of, and what it runs.
void add_work(const TaskRow& task, bool writes_result, TextTable& table) {
  const auto& options = *task.options;
  if (task.folded) {
    table.add_field(
        "Indices",
        options.indices.text() +
            (options.max_running > 0 ? fmt::format(", {} at once", options.max_running) : ""));
    table.add_field("Tasks", counts_text(*task.folded));
  }
  if (task.row && task.row->columns.empty()) table.add_field("Item", task.row->item(0));
  if (task.row) table.add_field("Columns", columns_text(*task.row));
  if (options.child)
    table.add_field("Instance",
                    options.child->name + ", with preset " + options.child->choice.preset);
  if (const auto& origin = options.origin) {
    table.add_field("Portion of", fmt::format("job {} of {}", raw(origin->job), origin->path));
  } else if (options.spread) {
    table.add_field("Spread", "among the children");
  }
  if (options.calls) table.add_field("Function", options.calls->label);
  table.add_field(options.calls ? "Python" : "Command", pasteable_command(task, writes_result));
  table.add_field("Folder", folder_text(options));
  if (options.slurm || options.calls || options.child)
    table.add_field("Variables", config::join(options.process.env, " "));
  if (task.folded && options.amendments)
    table.add_field(
        "Changed",
        "`rota retry` has given some tasks other options: `rota show` gives each task's");
  table.add_field("Stage in", config::join(stage_in_text(options), ", "));
  table.add_field("Stage out", config::join(stage_out_text(options), ", "));
}

/// Adds what the task asks of the scheduler.
void add_request(const TaskRow& task, TextTable& table) {
  const auto& options = *task.options;
  const auto& request = client::request_of(task);
  if (options.is_sized_by_rota()) {
    table.add_field("Sizing", size_mode_names.at(raw(options.size->mode)));
    table.add_field("Stated", request_text(options.request));
    if (client::current_attempt(task) != nullptr) table.add_field("Granted", request_text(request));
    if (const auto* result = client::final_result(task))
      table.add_field("Used", footprint_text(result->used()));
  } else {
    table.add_field("Size", request_text(request));
  }
  if (options.ranks > 0) table.add_field("Ranks", std::to_string(options.ranks));
  table.add_field("Category", category_of(task));
  table.add_field("Place", request.rules->text());
  table.add_field("Time limit",
                  duration_text(request.limit) + ", grace " + duration_text(request.grace));
  table.add_field("Priority",
                  std::to_string(options.priority) + (options.preemptible ? ", preemptible" : ""));
  table.add_field("Group", options.group);
  if (options.retries > 0) table.add_field("Retries", std::to_string(options.retries));
  if (const auto& warning = options.process.warning)
    table.add_field("Warning",
                    fmt::format("signal {} ({}), {} before the limit", warning->signal,
                                strsignal(warning->signal), duration_text(warning->lead)));
  if (options.resumes > 0)
    table.add_field("Resumes", fmt::format("up to {} after a timeout", options.resumes));
  table.add_field("On end", options.on_end);
  table.add_field("Depends on", config::join(dependencies_text(options), ", "));
  table.add_field("Output", options.process.output);
  table.add_field("Errors", options.process.error);
}

void add_history(const TaskRow& task, TextTable& table) {
  table.add_field("Submitted", time_text(task.submitted));
  if (const auto span = task.folded ? client::run_span_of(task, os::wall_now()) : std::nullopt) {
    table.add_field("Started", time_text(span->start));
    table.add_field("Run time", elapsed_text(span->length()));
  }
  for (const auto& attempt : task.attempts) {
    auto text = attempt_text(attempt);
    if (task.options->is_sized_by_rota())
      text += ", with " + footprint_text(Footprint::of(attempt.request.each));
    if (!attempt.preempted.empty()) text += "; it preempted " + ids_text(attempt.preempted);
    table.add_field(fmt::format("Attempt {}", attempt.number), text);
  }
  const auto* result = client::final_result(task);
  if (result != nullptr && result->peak_mem_bytes > 0) {
    table.add_field("Peak memory", size_text(result->peak_mem_bytes));
    table.add_field("CPU time", elapsed_text(result->cpu_time));
  }
  if (result != nullptr && result->staged) {
    table.add_field("Peak disk", size_text(result->staged->peak_disk_bytes));
    table.add_field("Transfers", transfers_text(*result->staged));
  }
  if (task.end) table.add_field("Ended", time_text(*task.end));
}

}  // namespace

std::vector<std::string> listing_header() {
  return {"ID", "NAME", "STATE", "CPUS", "GPUS", "MEM", "LIMIT", "START", "RAN", "WORKER", "NOTE"};
}

std::vector<TextTable::Cell> listing_row(const TaskRow& task, const Explanation& why) {
  const auto requests = requests_of(task);
  const auto nodes = requests.front().nodes;
  const auto cpus = [](const Request& request) { return request.each.cpus_milli; };
  const auto gpus = [](const Request& request) { return request.each.gpus_milli; };
  const auto memory = [](const Request& request) { return request.each.mem_bytes; };
  const auto limit = [](const Request& request) { return request.limit; };
  const auto* attempt = client::current_attempt(task);
  const auto span = client::run_span_of(task, os::wall_now());
  std::vector<std::string> notes;
  if (task.folded) notes.push_back(counts_text(*task.folded));
  if (task.folded && task.broken_by) notes.push_back("its " + broken_by_text(*task.broken_by));
  if (task.row) notes.push_back(shortened(task.row->item(0), 40));
  if (const auto& origin = task.options->origin)
    notes.push_back(fmt::format("of job {} of {}", raw(origin->job), origin->path));
  if (attempt != nullptr && !attempt->instance.empty()) notes.push_back("in " + attempt->instance);
  if (attempt != nullptr && attempt->backfilled) notes.emplace_back("backfilled");
  if (task.attempts.size() > 1) notes.push_back(counted(std::ssize(task.attempts), "attempt"));
  const bool says_more = why.reason != Reason::none && why.reason != Reason::held;
  if (auto reason = says_more ? brief_reason(why) : reason_text(task); !reason.empty())
    notes.push_back(shortened(reason, 80));
  return {listed_id_text(task),
          shortened(task.name, 24),
          client::state_of(task),
          (nodes > 1 ? fmt::format("{}x", nodes) : "") + range_text(requests, cpus, milli_text, 0),
          range_text(requests, gpus, milli_text, 0),
          range_text(requests, memory, size_text, 0),
          range_text(requests, limit, duration_text, endless),
          span ? time_text(span->start) : "-",
          span ? elapsed_text(span->length()) : "-",
          attempt != nullptr ? shortened(config::join(attempt->workers, "+"), 24) : "-",
          config::join(notes, "; ")};
}

TextTable details_table(const TaskRow& task, const Explanation& why,
                        std::optional<Duration> expected_run_time, bool writes_result) {
  TextTable table;
  table.add_field(task.id.index ? "Task" : "Job", task.id.text());
  table.add_field("Name", task.name);
  table.add({"State", client::state_of(task)});
  if (why.reason != Reason::none) {
    add_explanation(task, why, table);
  } else {
    table.add_field("Reason", reason_text(task));
  }
  add_work(task, writes_result, table);
  add_request(task, table);
  if (expected_run_time) table.add_field("Expected run time", elapsed_text(*expected_run_time));
  add_history(task, table);
  return table;
}

TextTable explanation_table(const TaskRow& task, const Explanation& why) {
  TextTable table;
  table.add({task.id.index ? "Task" : "Job", task.id.text() + " (" + task.name + ")"});
  table.add({"State", client::state_of(task)});
  if (task.folded) table.add({"Tasks", counts_text(*task.folded)});
  if (why.reason != Reason::none) {
    add_explanation(task, why, table);
  } else {
    table.add({"Not waiting", cause_text(task, why)});
    if (const auto* attempt = client::current_attempt(task))
      table.add_field("Preempted", ids_text(attempt->preempted));
  }
  return table;
}

}  // namespace rota::cli
