// `rota cancel`, `hold`, `release`, `retry` and `update`.
#include <algorithm>

#include "cli/commands/commands.hpp"
#include "cli/commands/selection.hpp"
#include "cli/output/json.hpp"
#include "cli/output/terminal.hpp"
#include "client/control.hpp"
#include "config/units.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"

namespace rota::cli {
namespace {

Control parse_control(const Invocation& call, Verb verb) {
  const auto targets = parse_targets(call.operands);
  Control request{.verb = verb, .states = parse_states(call.options.all("state"))};
  for (const auto& target : targets) request.jobs.push_back({target.first, target.index});
  if (const auto time = call.options.get("time"))
    request.limit = config::parse_limit("--time", *time);
  if (const auto mem = call.options.get("mem"))
    request.mem_bytes = config::parse_size("--mem", *mem);
  if (const auto priority = call.options.get("priority"))
    request.priority = config::parse_priority("--priority", *priority);
  if (verb == Verb::update && !request.limit && !request.priority) {
    throw InputError("nothing to update: give --time or --priority");
  }
  if (std::ranges::any_of(request.states, [](State state) { return state <= State::completed; })) {
    throw InputError("only tasks that are failed, timeout or cancelled can be retried");
  }
  return request;
}

int control_jobs(const Invocation& call, Verb verb) {
  const auto request = parse_control(call, verb);
  const auto done = client::control(*connect(call.destination()), request);
  for (const auto& warning : done.warnings) warn(warning);
  if (call.json()) {
    print_json(done);
  } else if (verb == Verb::retry && done.tasks > 0) {
    complain(counted(done.tasks, "task") + " will run again");
  }
  return done.tasks == 0 && (verb == Verb::hold || verb == Verb::update) ? 1 : 0;
}

}  // namespace

int cancel_command(const Invocation& call) { return control_jobs(call, Verb::cancel); }
int hold_command(const Invocation& call) { return control_jobs(call, Verb::hold); }
int release_command(const Invocation& call) { return control_jobs(call, Verb::release); }
int retry_command(const Invocation& call) { return control_jobs(call, Verb::retry); }
int update_command(const Invocation& call) { return control_jobs(call, Verb::update); }

}  // namespace rota::cli
