// `rota cancel`, `hold`, `release`, `retry`, `update`, `requeue` and `signal`.
#include "client/control.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/commands/commands.hpp"
#include "cli/commands/selection.hpp"
#include "cli/output/describe.hpp"
#include "cli/output/json.hpp"
#include "cli/output/terminal.hpp"
#include "config/job/job_options.hpp"
#include "config/slurm/values.hpp"
#include "config/units.hpp"
#include "core/model/errors.hpp"

namespace rota::cli {
namespace {

TaskChanges parse_task_changes(const config::Options& options) {
  const auto size = config::with_size_options({}, options);
  TaskChanges changes{.env = options.all("env")};
  if (options.has("cpus")) changes.cpus_milli = size.each.cpus_milli;
  if (options.has("gpus")) changes.gpus_milli = size.each.gpus_milli;
  if (options.has("mem")) changes.mem_bytes = size.each.mem_bytes;
  if (options.has("time")) changes.limit = size.limit;
  return changes;
}

void parse_update(const config::Options& options, Control& request) {
  if (const auto time = options.get("time")) request.limit = config::parse_limit("--time", *time);
  if (const auto priority = options.get("priority"))
    request.priority = config::parse_priority("--priority", *priority);
  if (const auto most = options.get("max-running")) {
    request.max_running = static_cast<std::uint32_t>(
        *most == "none" ? 0 : config::parse_integer("-j", *most, 1, max_tasks_per_job));
  }
  if (!request.limit && !request.priority && !request.max_running)
    throw InputError("nothing to update: give --time, --priority or -j");
}

/// Returns the states of the tasks that the verb can change.
std::vector<State> states_changed_by(Verb verb) {
  switch (verb) {
    case Verb::retry: return {State::failed, State::timeout, State::cancelled};
    case Verb::requeue:
    case Verb::signal: return {State::running};
    case Verb::hold: return {State::pending};
    default: return {State::pending, State::held, State::running};
  }
}

void add_to_control(const Target& target, Control& request) {
  if (target.positions) {
    request.task_sets.emplace_back(target.first, *target.positions);
  } else {
    request.jobs.push_back({target.first, target.index});
  }
}

/// A child may be a whole team's queue, so it is cancelled only by its own id or its name.
bool names_child(const client::Selector& selector, JobId child) {
  return !selector.names.empty() ||
         std::ranges::any_of(selector.ids, [&](const config::IdPattern& id) {
           return id.first == child && id.last == child;
         });
}

void add_chosen(client::Client& client, const client::Selector& selector, Control& request) {
  if (selector.names_each_job() && (selector.states.empty() || request.verb == Verb::retry)) {
    for (const auto& target : client::listing_of(client, selector).targets)
      add_to_control(target, request);
    return;
  }
  request.is_filtered = true;
  for (const auto& chosen :
       client::choose_jobs(client, selector, states_changed_by(request.verb))) {
    const auto& child = chosen.job.options->child;
    if (child && request.verb == Verb::cancel && !names_child(selector, chosen.job.id.job)) {
      complain(fmt::format("left the child {0} as it is: `rota cancel {1}` ends it", child->name,
                           chosen.job.id.text()));
    } else {
      add_to_control(chosen.target(), request);
    }
  }
}

int control_jobs(const Invocation& call, Control request) {
  const auto verb = request.verb;
  if (call.options.has("all") && !call.operands.empty())
    throw InputError("give ids or --all, not both");
  const auto selector =
      call.options.has("all") ? parse_selector({}, call.options) : parse_required_selector(call);
  if (verb == Verb::retry &&
      std::ranges::any_of(selector.states, [](State state) { return state <= State::completed; }))
    throw InputError("only tasks that are failed, timeout or cancelled can be retried");
  // An update is for all the tasks of a job, so there the states only choose the jobs.
  if (verb != Verb::update) request.states = selector.states;
  const auto client = connect(call.destination());
  add_chosen(*client, selector, request);
  const auto done = request.jobs.empty() && request.task_sets.empty()
                        ? Done{}
                        : client::control(*client, request);
  for (const auto& warning : done.warnings) warn(warning);
  if (call.json()) {
    print_json(done);
  } else {
    complain(change_text(verb, done.tasks));
  }
  const bool may_do_nothing =
      verb == Verb::cancel || verb == Verb::release || verb == Verb::retry || selector.empty();
  return done.tasks == 0 && !may_do_nothing ? 1 : 0;
}

}  // namespace

int cancel_command(const Invocation& call) { return control_jobs(call, {.verb = Verb::cancel}); }
int hold_command(const Invocation& call) { return control_jobs(call, {.verb = Verb::hold}); }
int release_command(const Invocation& call) { return control_jobs(call, {.verb = Verb::release}); }
int requeue_command(const Invocation& call) { return control_jobs(call, {.verb = Verb::requeue}); }

int retry_command(const Invocation& call) {
  return control_jobs(call, {.verb = Verb::retry, .changes = parse_task_changes(call.options)});
}

int update_command(const Invocation& call) {
  Control request{.verb = Verb::update};
  parse_update(call.options, request);
  return control_jobs(call, std::move(request));
}

int signal_command(const Invocation& call) {
  const auto number = config::parse_signal("SIGNAL", call.operands.front());
  auto rest = call;
  rest.command += " " + call.operands.front();
  rest.operands.erase(rest.operands.begin());
  return control_jobs(rest, {.verb = Verb::signal, .signal = {.number = number}});
}

}  // namespace rota::cli
