#include "cli/output/json.hpp"

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "cli/output/describe.hpp"
#include "cli/output/reasons.hpp"
#include "cli/output/terminal.hpp"
#include "client/task_rows.hpp"

namespace rota::cli {
namespace {

using Json = nlohmann::ordered_json;

void print_line(const Json& object) {
  // JSON cannot carry bytes that are not UTF-8, which a file's name may have.
  auto line = object.dump(-1, ' ', false, Json::error_handler_t::replace);
  // JSON allows U+0080 to U+009F as they are, but some terminals obey them.
  for (auto place = line.find('\xc2'); place != std::string::npos;
       place = line.find('\xc2', place + 1)) {
    const auto code = static_cast<unsigned char>(line[place + 1]);
    if (code < 0xa0) line.replace(place, 2, fmt::format("\\u{:04x}", code));
  }
  print(line + "\n");
}

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

Json text_or_null(std::string_view text) { return text.empty() ? Json() : Json(text); }

Json seconds(std::optional<WallTime> time) {
  return time ? Json(in_seconds(time->time_since_epoch())) : Json();
}

Json amount(std::int64_t milli) {
  return milli % whole == 0 ? Json(milli / whole) : Json(static_cast<double>(milli) / whole);
}

Json json_of(const Resources& resources) {
  auto named = Json::object();
  for (const auto& [name, count] : resources.named) named[name] = count;
  return {{"cpus", amount(resources.cpus_milli)},
          {"mem", resources.mem_bytes},
          {"gpus", amount(resources.gpus_milli)},
          {"disk", resources.disk_bytes},
          {"resources", named}};
}

/// An amount without a limit is null.
Json json_of(const Amounts& amounts) {
  const auto if_limited = [](std::int64_t value, Json json) {
    return value < Amounts::no_limit ? std::move(json) : Json();
  };
  return {{"cpus", if_limited(amounts.cpus_milli, amount(amounts.cpus_milli))},
          {"mem", if_limited(amounts.mem_bytes, amounts.mem_bytes)},
          {"gpus", if_limited(amounts.gpus_milli, amount(amounts.gpus_milli))}};
}

Json json_of(const Counts& counts) {
  Json object;
  for (const auto state : all_states) object[std::string{name_of(state)}] = counts[state];
  return object;
}

Json json_of(const Settings& settings) {
  auto parameters = Json::object();
  for (const auto& [name, value] : settings.values) {
    switch (value.form) {
      case Value::Form::number: parameters[name] = value.number; break;
      case Value::Form::flag: parameters[name] = value.number != 0; break;
      case Value::Form::ratio: parameters[name] = amount(value.number); break;
      case Value::Form::text: parameters[name] = value.text; break;
    }
  }
  return {{"preset", settings.preset}, {"plugin", settings.plugin}, {"parameters", parameters}};
}

Json usage_of(const RecordedResult* result) {
  const bool is_known = result != nullptr && result->peak_mem_bytes > 0;
  return {{"peak_mem", is_known ? Json(result->peak_mem_bytes) : Json()},
          {"cpu_time", is_known ? Json(in_seconds(result->cpu_time)) : Json()}};
}

/// An amount of zero is unknown, and becomes null.
Json json_of(const Footprint& amounts) {
  const auto bytes = [](std::int64_t count) { return count > 0 ? Json(count) : Json(); };
  return {{"mem", bytes(amounts.mem_bytes)}, {"disk", bytes(amounts.disk_bytes)}};
}

Json json_of(const Staged& staged) {
  return {{"input_s", in_seconds(staged.input_time)},
          {"output_s", in_seconds(staged.output_time)},
          {"fetched", staged.fetched_bytes},
          {"cached", staged.cached_bytes},
          {"sent", staged.sent_bytes}};
}

Json grant_and_use_of(const AttemptRow* attempt) {
  const auto* result = attempt != nullptr && attempt->result ? &*attempt->result : nullptr;
  Json object{
      {"granted", attempt != nullptr ? json_of(Footprint::of(attempt->request.each)) : Json()},
      {"used", result != nullptr ? json_of(result->used()) : Json()},
      {"transfers", Json()}};
  if (result == nullptr || !result->staged) return object;
  object["used"]["disk"] = result->staged->peak_disk_bytes;
  object["transfers"] = json_of(*result->staged);
  return object;
}

Json json_of(const std::vector<JobRef>& ids) {
  auto list = Json::array();
  for (const auto& id : ids) list.push_back(id.text());
  return list;
}

Json json_of(const Interruption& why) {
  return {
      {"interruption", text_or_null(name_of(why.cause))},
      {"preempted_by", why.for_job != JobId{} ? Json(JobRef{.job = why.for_job}.text()) : Json()}};
}

Json json_of(const AttemptRow& attempt) {
  const auto& result = attempt.result;
  auto gpus = Json::array();
  for (const auto& part : attempt.parts) gpus.push_back(part.gpus);
  Json object{{"attempt", attempt.number},
              {"workers", attempt.workers},
              {"instance", text_or_null(attempt.instance)},
              {"gpu_ids", gpus},
              {"start", seconds(attempt.start)},
              {"end", result ? seconds(result->end) : Json()},
              {"backfilled", attempt.backfilled},
              {"outcome", result ? Json(name_of(result->outcome)) : Json()},
              {"exit_code", result && result->has_exit_code() ? Json(result->exit_code) : Json()},
              {"message", result ? text_or_null(result->message) : Json()}};
  object.update(json_of(result ? result->interruption : Interruption{}));
  object["preempted"] = json_of(attempt.preempted);
  object.update(usage_of(result ? &*result : nullptr));
  object.update(grant_and_use_of(&attempt));
  return object;
}

void add_details(Json& object, const TaskRow& task) {
  const auto& options = *task.options;
  object["command"] = split_words(task.command);
  object["function"] = options.calls ? Json(options.calls->label) : Json();
  object["cwd"] = folder_text(options);
  object["env"] = options.process.env;
  object["output"] = text_or_null(options.process.output);
  object["error"] = text_or_null(options.process.error);
  object["grace"] = in_seconds(options.request.grace);
  object["retries"] = options.retries;
  object["spread"] = options.spread && !options.origin;
  object["portion_of"] = options.origin ? Json{{"path", options.origin->path},
                                               {"id", JobRef{.job = options.origin->job}.text()}}
                                        : Json();
  object["dependencies"] = dependencies_text(options);
  for (const char* option : {"require", "prefer", "tolerate", "tag", "with", "apart"})
    object[option] = Json::array();
  for (const auto& [option, value] : options.request.rules->options())
    object[option].push_back(value);
  object["ranks"] = options.ranks > 0 ? Json(options.ranks) : Json();
  object["stage_in"] = stage_in_text(options);
  object["stage_out"] = stage_out_text(options);
  object["size"] = size_mode_names.at(raw(options.size ? options.size->mode : SizeMode::stated));
  object["category"] = text_or_null(category_of(task));
  object["stated"] = json_of(Footprint::of(options.request.each));
  object.update(grant_and_use_of(client::current_attempt(task)));
  auto& history = object["history"] = Json::array();
  for (const auto& attempt : task.attempts) history.push_back(json_of(attempt));
}

Json json_of(const TaskRow& task) {
  const auto& request = client::request_of(task);
  const auto* attempt = client::current_attempt(task);
  const auto* result = client::final_result(task);
  Json object{{"id", task.id.text()},
              {"index", or_null(task.id.index)},
              {"item", task.row ? Json(task.row->item(0)) : Json()},
              {"name", task.name},
              {"state", name_of(task.state)},
              {"reason", text_or_null(name_of(task.reason))},
              {"message", result != nullptr ? text_or_null(result->message) : Json()},
              {"exit_code",
               result != nullptr && result->has_exit_code() ? Json(result->exit_code) : Json()},
              {"attempts", task.attempts.size()},
              {"workers", attempt != nullptr ? Json(attempt->workers) : Json::array()},
              {"instance", attempt != nullptr ? text_or_null(attempt->instance) : Json()},
              {"submit", seconds(task.submitted)},
              {"start", attempt != nullptr ? seconds(attempt->start) : Json()},
              {"end", seconds(task.end)},
              {"backfilled", attempt != nullptr ? Json(attempt->backfilled) : Json()},
              {"priority", task.options->priority},
              {"preemptible", task.options->preemptible},
              {"group", text_or_null(task.options->group)},
              {"nodes", request.nodes},
              {"time", request.limit == endless ? Json() : Json(in_seconds(request.limit))}};
  object.update(json_of(request.each));
  object.update(usage_of(result));
  return object;
}

}  // namespace

void print_json(const TaskRow& task, const std::string& path) {
  auto object = json_of(task);
  if (!path.empty()) object["path"] = path;
  print_line(object);
}

void print_json_with_details(const TaskRow& task, std::optional<Duration> expected_run_time) {
  auto object = json_of(task);
  add_details(object, task);
  object["expected_runtime_s"] = expected_run_time ? Json(in_seconds(*expected_run_time)) : Json();
  print_line(object);
}

void print_json(const client::UsageRow& row) {
  const auto& use = row.use;
  print_line(
      {{"group", text_or_null(row.group)},
       {"cpu_s", use.cpu_s},
       {"gpu_s", use.gpu_s},
       {"tasks", use.tasks},
       {"mean_wait_s", use.tasks > 0 ? Json(use.wait_s / static_cast<double>(use.tasks)) : Json()},
       {"share", row.share}});
}

void print_json(const TaskRow& task, const Explanation& why) {
  Json object{{"id", task.id.text()},
              {"state", name_of(client::state_of(task))},
              {"reason", text_or_null(name_of(task.reason))},
              {"message", message_of(task, why)},
              {"short", why.lacking},
              {"constraint", text_or_null(why.objection.constraint)},
              {"worker", text_or_null(why.worker)},
              {"instance", text_or_null(why.child)},
              {"blocked_by", json_of(why.blocked_by)},
              {"avoided_workers", why.avoided_workers},
              {"expected_start", seconds(why.start)},
              {"start_kind", why.start ? Json(why.reserved ? "reserved" : "estimated") : Json()},
              {"needs_time_limit", why.needs_own_limit},
              {"without_time_limit", json_of(why.without_limit)}};
  object.update(json_of(why.interruption));
  print_line(object);
}

void print_json(const ReplayRow& row) {
  const auto& summary = row.summary;
  auto counters = Json::object();
  for (const auto& [name, value] : row.counters) {
    const bool is_whole = value == std::trunc(value) && std::abs(value) < 1e15;
    counters[name] = is_whole ? Json(static_cast<std::int64_t>(value)) : Json(value);
  }
  const auto if_any = [&](double value) { return summary.started > 0 ? Json(value) : Json(); };
  auto object = json_of(row.asked);
  object.update(Json{{"jobs", summary.jobs},
                     {"skipped", row.skipped},
                     {"unstarted", summary.unstarted},
                     {"preempted", summary.preempted},
                     {"mean_wait_s", if_any(summary.mean_wait_s)},
                     {"p95_wait_s", if_any(summary.p95_wait_s)},
                     {"max_wait_s", if_any(summary.max_wait_s)},
                     {"mean_bounded_slowdown", if_any(summary.mean_bounded_slowdown)},
                     {"utilization", summary.utilization},
                     {"cpu_s", summary.cpu_s},
                     {"gpu_utilization", or_null(summary.gpu_utilization)},
                     {"makespan_s", summary.makespan_s},
                     {"passes", row.passes},
                     {"slowest_pass_s", in_seconds(row.slowest_pass)},
                     {"counters", counters},
                     {"refused", row.policy.refused},
                     {"fault", text_or_null(row.policy.settings.fault)}});
  if (!row.by.empty()) object[row.by] = or_null(row.part);
  if (row.in_tree) {
    const auto& below_share = row.in_tree->longest_below_share;
    object.update(Json{{"path", row.in_tree->path},
                       {"max_below_share_s", below_share ? Json(in_seconds(*below_share)) : Json()},
                       {"requeued", row.in_tree->requeued}});
  }
  print_line(object);
}

void print_json(const Recommendation& advice) {
  const auto json_of_trial = [](const Recommendation::Trial& trial) {
    auto object = json_of(trial.settings);
    object.update(Json{{"earlier", trial.earlier},
                       {"later", trial.later},
                       {"later_max_wait_s", trial.later_max_wait_s}});
    return object;
  };
  auto object = json_of(advice.recommended().settings);
  object.update(Json{{"goal", advice.goal},
                     {"gain", advice.gain},
                     {"noise", advice.noise},
                     {"within_noise", std::abs(advice.gain) <= advice.noise},
                     {"command", text_or_null(advice.command)},
                     {"baseline", json_of_trial(advice.baseline)},
                     {"best_earlier", json_of_trial(advice.best)},
                     {"earlier_jobs", advice.earlier_jobs},
                     {"later_jobs", advice.later_jobs},
                     {"later_from_s", in_seconds(advice.later_from)}});
  print_line(object);
}

void print_json(const Status& status) {
  Json object{
      {"path", status.site.path}, {"dir", status.site.folder},
      {"host", status.site.host}, {"pid", status.site.pid != 0 ? Json(status.site.pid) : Json()},
      {"state", status.phase},    {"split", status.site.split}};
  object.update(json_of(status.settings));
  object["jobs"] = json_of(status.tasks);
  object["workers"] = status.workers;
  object["listen"] = text_or_null(status.site.listen);
  object["metrics"] = text_or_null(status.site.metrics);
  object["policy_worker"] = text_or_null(status.site.policy_worker);
  object["fault"] = text_or_null(status.settings.fault);
  object["state_warning"] = text_or_null(status.state_warning);
  object["refused"] = status.refused;
  object["dropped"] = status.dropped;
  object["storage_problem"] = text_or_null(status.storage_problem);
  object["version"] = text_or_null(status.site.version);
  print_line(object);
}

void print_json(const WorkerList::Row& worker) {
  const auto& info = worker.info;
  Json object{{"name", info.name}, {"host", info.host}, {"pid", info.pid}, {"state", worker.state}};
  object.update(json_of(info.capacity));
  object["labels"] = info.labels;
  object["taints"] = info.taints;
  object["allocated"] = json_of(worker.allocated);
  object["tasks"] = worker.tasks;
  object["cache"] = worker.cache_bytes;
  object["failing"] = nullptr;
  if (const auto& failures = worker.failures) {
    std::vector<JobRef> jobs;
    for (const auto job : failures->jobs) jobs.push_back({.job = job});
    object["failing"] = {{"jobs", json_of(jobs)},
                         {"every_job", failures->is_for_every_job},
                         {"tasks", failures->tasks}};
  }
  object["memory_method"] = info.memory_method;
  object["end"] = seconds(worker.ends);
  object["version"] = text_or_null(info.version);
  object["drain_reason"] = info.drained ? Json(info.drain_reason) : Json();
  print_line(object);
}

void print_json(const client::TreeRow& instance) {
  print_line({{"path", instance.path},
              {"state", instance.state},
              {"preset", instance.preset},
              {"cpus", amount(instance.cpus_milli)},
              {"elastic", instance.is_elastic},
              {"share", json_of(instance.share)},
              {"limit", json_of(instance.limit)},
              {"held", json_of(instance.held)},
              {"used", json_of(instance.used)},
              {"resizing_to", instance.due_cpus_milli ? amount(*instance.due_cpus_milli) : Json()},
              {"jobs", instance.tasks ? json_of(*instance.tasks) : Json()},
              {"id", instance.job ? Json(JobRef{.job = *instance.job}.text()) : Json()}});
}

void print_json(const DeployRow& step) {
  print_line({{"action", step.action}, {"path", step.path}, {"details", step.details}});
}

void print_json(const ResizeRow& child) {
  Json object{{"path", child.path}};
  if (const auto& terms = child.size.elasticity) {
    object.update(Json{{"share", json_of(terms->share)},
                       {"limit", json_of(terms->limit)},
                       {"weight", amount(terms->weight_milli)}});
  } else {
    object["nodes"] = child.size.request.nodes;
    object.update(json_of(child.size.request.each));
  }
  object["pending"] = child.pending;
  print_line(object);
}

void print_json(const client::InstanceRow& instance) {
  print_line({{"name", instance.name},
              {"dir", instance.folder},
              {"host", instance.host},
              {"state", instance.state},
              {"pid", or_null(instance.pid)}});
}

void print_json(const KeyInfo& key, const std::string& access_file) {
  Json object{{"name", key.name},
              {"role", name_of(key.role)},
              {"path", key.path},
              {"group", text_or_null(key.group)},
              {"made_by", text_or_null(key.made_by)},
              {"created", seconds(key.created)}};
  if (!access_file.empty()) object["access_file"] = access_file;
  print_line(object);
}

void print_json(const Settings& settings, const std::string& description) {
  Json object{{"name", settings.preset}, {"description", description}};
  object.update(json_of(settings));
  print_line(object);
}

void print_json(const Counts& tasks) { print_line(json_of(tasks)); }

void print_json(JobId submitted) {
  print("{\"id\":\"" + JobRef{.job = submitted}.text() + "\"}\n");
}

void print_json(const Purged& purged) {
  print_line({{"jobs", purged.jobs},
              {"tasks", purged.tasks},
              {"kept", purged.kept + std::ssize(purged.kept_children)}});
}

void print_json(const Period& period, const std::string& advice) {
  const auto& account = period.all;
  const auto& costs = account.costs;
  Json object{{"since", seconds(period.from)},
              {"tasks", account.tasks},
              {"compute_s", in_seconds(account.compute)}};
  Json parts;
  Json cpu;
  Json each;
  const auto add_each = [&](const char* name, double total_s) {
    if (account.tasks > 0) each[name] = total_s / static_cast<double>(account.tasks);
  };
  for (const auto term : all_terms) {
    object[std::string{name_of(term)} + "_s"] = costs.busy_s(term);
    cpu[name_of(term)] = costs.cpu_s(term);
    add_each(name_of(term), costs.busy_s(term));
  }
  add_each("total", costs.busy_s());
  for (const auto work : all_work) {
    parts[name_of(work)] = costs.busy_s(work);
    add_each(name_of(work), costs.busy_s(work));
  }
  const auto actor = overhead::saturated_actor(account);
  object.update(Json{{"total_s", costs.busy_s()},
                     {"parts", parts},
                     {"per_task_s", each},
                     {"cpu_s", cpu},
                     {"verdict", overhead::verdict_of(account)},
                     {"saturated_actor", actor ? Json(name_of(*actor)) : Json()},
                     {"start_delay_s", in_seconds(account.delays.of_tasks)},
                     {"waiting_beside_room_s", in_seconds(account.delays.elapsed)},
                     {"largest_term", name_of(overhead::largest_term(costs))},
                     {"advice", advice}});
  print_line(object);
}

void print_json(const overhead::Campaign& work, const overhead::Prediction& prediction,
                std::int64_t measured_tasks) {
  print_line({{"tasks", work.tasks},
              {"runtime_s", in_seconds(work.runtime)},
              {"slots", work.slots},
              {"fan_out", work.fan_out},
              {"makespan_s", prediction.makespan_s},
              {"efficiency", prediction.efficiency},
              {"bottleneck", prediction.term ? name_of(*prediction.term) : "compute"},
              {"limit", prediction.limit},
              {"shortest_task_s", prediction.shortest_task_s},
              {"most_tasks_per_s", prediction.most_tasks_per_s},
              {"measured_tasks", measured_tasks}});
}

void print_json(const Done& done) { print_line({{"tasks", done.tasks}}); }

}  // namespace rota::cli
