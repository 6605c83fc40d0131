#include "cli/output/describe.hpp"
#include "client/listing.hpp"
#include "client/task_rows.hpp"
#include "client/values.hpp"
#include "config/units.hpp"
#include "core/model/errors.hpp"
#include "python/binding/operations.hpp"

namespace rota::binding {
namespace {

/// Describes a call that has ended without a value.
Json failure_of(const TaskRow& task) {
  const auto* result = client::final_result(task);
  return {{"state", name_of(task.state)},
          {"reason", name_of(task.reason)},
          {"text", cli::ending_text(task)},
          {"exit_code",
           result != nullptr && result->has_exit_code() ? Json(result->exit_code) : Json()}};
}

}  // namespace

// Each result is its job, its position, whether it has completed, the size of its bytes, its stored
// values and its failure. It has neither bytes nor a failure if its job is not there.
Answer collect_results(Connection& connection, const Question& question) {
  auto& watch = connection.watch();
  for (const auto& calls : question.fields.at("add")) {
    watch.add(JobId{calls.at(0).get<std::uint64_t>()},
              {calls.at(1).get<Position>(), calls.at(2).get<Position>()});
  }
  Answer answer;
  auto& results = answer.fields["results"] = Json::array();
  for (const auto& [task, has_completed, value, row] :
       watch.collect(question.fields.at("wake").get<int>())) {
    auto stored = Json::array();
    if (value) {
      answer.bytes += value->bytes;
      for (const auto& one : value->stored) stored.push_back(json_of(one));
    }
    results.push_back(
        Json::array({raw(task.job), task.position, has_completed, value ? value->bytes.size() : 0,
                     std::move(stored), row ? failure_of(*row) : Json()}));
  }
  return answer;
}

Answer read_value(Connection& connection, const Question& question) {
  return {.bytes = client::read_value(connection.client(),
                                      stored_value_of(question.fields.at("value")))};
}

Answer find_call(Connection& connection, const Question& question) {
  const auto id = config::parse_job_ref(question.words().at(0));
  const auto rows = client::first_tasks(connection.client(), {.targets = {Target::of(id)}}, 1);
  const auto& task = rows.at(0);
  if (!task.options->calls)
    throw InputError("job " + id.text() + " runs a command, so it has no future: use rota.Client");
  if (task.id != id) {
    throw InputError("job " + id.text() +
                     " is the array of a `map`: name one of its calls, such as " + task.id.text());
  }
  return {{{"id", json_of(id)},
           {"is_running", task.state == State::running},
           {"version", task.options->calls->version}}};
}

Answer cancel_calls(Connection& connection, const Question& question) {
  std::vector<JobRef> jobs;
  for (const auto& id : question.fields.at("ids")) jobs.push_back(job_ref_of(id));
  auto& client = connection.client();
  const Control request{.verb = Verb::cancel,
                        .jobs = std::move(jobs),
                        .only_waiting = !question.fields.at("force").get<bool>()};
  return {{{"tasks", client.ask(request).tasks}}};
}

}  // namespace rota::binding
