#include "cli/output/task_json.hpp"

#include "cli/output/command_line.hpp"
#include "cli/output/describe.hpp"
#include "cli/output/json_parts.hpp"
#include "cli/output/reasons.hpp"
#include "client/task_rows.hpp"

namespace rota::cli {
namespace {

using cli::json_of;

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
  object["command_as_run"] = command_as_run(task);
  object["function"] = options.calls ? Json(options.calls->label) : Json();
  object["cwd"] = folder_text(options);
  object["env"] = options.process.env;
  object["output"] = text_or_null(options.process.output);
  object["error"] = text_or_null(options.process.error);
  object["grace"] = in_seconds(options.request.grace);
  object["retries"] = options.retries;
  object["resume_on_timeout"] = options.resumes;
  const auto& warning = options.process.warning;
  object["warn"] =
      warning ? Json{{"signal", warning->signal}, {"before", in_seconds(warning->lead)}} : Json();
  object["on_end"] = text_or_null(options.on_end);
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
              {"columns", columns_of(task)},
              {"name", task.name},
              {"state", name_of(task.state)},
              {"reason", text_or_null(name_of(task.reason))},
              {"failed_dependency", task.broken_by ? Json(task.broken_by->task.text()) : Json()},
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

}  // namespace rota::cli
