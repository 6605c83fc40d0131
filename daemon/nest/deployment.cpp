#include "daemon/nest/deployment.hpp"

#include <set>
#include "cli/commands/commands.hpp"
#include "cli/commands/resize.hpp"
#include "cli/output/terminal.hpp"
#include "client/instances.hpp"
#include "client/listing.hpp"
#include "client/shares.hpp"
#include "client/submit.hpp"
#include "config/strings.hpp"
#include "core/model/misfit.hpp"
#include "core/model/text.hpp"

namespace rota::daemon {
namespace {

/// Waits until a child's job has ended and its room is free.
void await_end_of_child(const client::Destination& parent, JobId job) {
  const auto client = cli::connect(parent);
  const Wait until_ended{.targets = {Target::of({.job = job})}, .patience = endless};
  const Wait at_once{.targets = until_ended.targets};
  bool has_ended = false;
  while (!has_ended) has_ended = client->await(until_ended, at_once).tasks.unfinished() == 0;
}

void cancel_child(const client::Destination& parent, JobId job) {
  cli::connect(parent)->ask(Control{.verb = Verb::cancel, .jobs = {{.job = job}}});
  await_end_of_child(parent, job);
}

/// Says whether the child has been cancelled or told to stop. A child that drains along with its
/// parent does not count, because its job goes on after the next start.
bool is_ending(const client::Destination& parent, JobId job) {
  const auto client = cli::connect(parent);
  const auto tasks = client::first_tasks(*client, {.targets = {Target::of({.job = job})}}, 1);
  if (tasks.empty() || has_ended(tasks[0].state) || tasks[0].reason == Reason::cancelling)
    return true;
  const auto is_at_work = [](const Status& status) {
    return status.phase == "running" || status.phase == "recovering";
  };
  return is_at_work(client->ask(GetStatus{})) &&
         !is_at_work(cli::connect(parent.below(job))->ask(GetStatus{}));
}

/// Stops a child without harm to its tasks, so that a new job can resume its queue.
void drain_child(const client::Destination& child) {
  const auto client = cli::connect(child);
  const auto status = client->ask(GetStatus{});
  if (status.tasks[State::running] > 0)
    cli::complain("waiting for " + status.site.path + " to drain");
  client::stop_instance(*client, status, StopMode::drain, [](const std::string&) {});
}

std::string size_text(const ChildSize& size) {
  return size.elasticity ? size.elasticity->text() : request_text(size.request);
}

/// Throws if the file promises more than before, and more than the workers have. An instance
/// without workers is taken to be awaiting them.
void check_shares(const WantedInstance& top, client::Client& client, const WorkerList& workers,
                  bool prunes) {
  if (std::ranges::none_of(
          top.children, [](const auto& child) { return child.nesting().elasticity.has_value(); }))
    return;
  const auto site = client.ask(GetStatus{}).site;
  auto room = client::room_for_children(site, workers);
  if (room == Amounts{}) return;
  Amounts before;
  Amounts beside_file;
  for (const auto& child : client.ask(ListChildren{}).rows) {
    if (child.has_ended) continue;
    before.add(client::promised_to(child.size()));
    const bool stays = !prunes && !child.nesting->has_command &&
                       std::ranges::count(top.children, child.name, &WantedInstance::name) == 0;
    if (stays) beside_file.add(client::promised_to(child.size()));
  }
  for (const auto kind : amount_kinds) room.*kind = std::max(room.*kind, before.*kind);
  room.add(beside_file, -1);
  check_promises(
      top, room,
      "all that " + site.path + " has" +
          (beside_file == Amounts{}
               ? ""
               : " beside the children that are not in the file (--prune would cancel those)"));
}

/// Names what differs and can change only with a new job. The text is empty if nothing does.
std::string reason_for_new_job(const WantedInstance& wanted, const ChildRow& child,
                               const client::Destination& where) {
  const auto& nesting = wanted.nesting();
  const auto& request = wanted.request();
  if (nesting.elasticity.has_value() != child.size().elasticity.has_value())
    return nesting.elasticity ? "it becomes elastic" : "it becomes fixed";
  if (nesting.has_policy_on_worker != child.nesting->has_policy_on_worker)
    return "policy-on changes";
  if (wanted.states_binding && request.pin != child.request.pin) return "bind changes";
  if (request.grace != child.request.grace) return "grace changes";
  if (!child.held || request.rules == child.request.rules) return {};
  for (const auto& worker : cli::connect(where)->ask(ListWorkers{}).rows) {
    if (const auto objection = request.rules->objection(worker.info.labels, {}); !objection.empty())
      return objection + " moves it off " + worker.info.name;
  }
  return {};
}

/// Walks the wanted tree and the running one together, and collects a step for each difference.
class DeployPlanner {
 public:
  /// `workers` are those of the top instance.
  DeployPlanner(bool prunes, WorkerList workers) : prunes_(prunes), workers_(std::move(workers)) {}

  /// Compares a running instance, and all below it, with what is wanted.
  void compare(const WantedInstance& wanted, const client::Destination& where) {
    const auto client = cli::connect(where);
    const auto status = client->ask(GetStatus{});
    const auto& path = status.site.path;
    if (wanted.chosen) compare_settings(*wanted.chosen, status, where);
    std::map<std::string, ChildRow> present;
    std::set<std::string> resumable;
    for (const auto& child : client->ask(ListChildren{}).rows) {
      if (!child.has_ended) present.emplace(child.name, child);
      if (child.has_ended && !child.nesting->has_command) resumable.insert(child.nesting->name);
    }
    for (const auto& child : wanted.children) {
      if (const auto found = present.extract(child.name)) {
        compare_child(child, found.mapped(), where, path);
      } else if (resumable.contains(child.name)) {
        resume(child, where, path);
      } else {
        create(child, where, path);
      }
    }
    for (const auto& [name, child] : present) {
      if (!prunes_) {
        plan_.warnings.push_back(path_below(path, name) +
                                 " is not in the file, and stays: --prune would cancel it");
        continue;
      }
      cancels_.push_back(
          {.row = {"cancel", path_below(path, name), "its tasks stop, and its queue stays"},
           .take = [where, job = child.job] { cancel_child(where, job); }});
    }
  }

  /// Returns the plan. The steps that make room come first, because the others may need that room.
  DeployPlan plan() const {
    auto plan = plan_;
    for (const auto* steps : {&cancels_, &shrinks_, &other_steps_})
      plan.steps.insert(plan.steps.end(), steps->begin(), steps->end());
    return plan;
  }

 private:
  std::string misfit_of(const Request& request) const {
    MisfitCheck check{request};
    for (const auto& row : workers_.rows) check.add(row.info);
    return check.problem();
  }

  void add_job(const char* action, const WantedInstance& child, const client::Destination& parent,
               const std::string& parent_path) {
    other_steps_.push_back(
        {.row = {action, path_below(parent_path, child.name),
                 size_text(child.size()) + ", preset " + child.chosen->choice.preset},
         .take = [parent, job = child.job] {
           // The check that follows the deployment says more than these warnings would.
           client::submit(*cli::connect(parent), {job}, client::IfTooLarge::wait,
                          [](const std::string&) {});
         }});
  }

  /// The instances below the child can be compared only once its queue has resumed.
  void resume(const WantedInstance& child, const client::Destination& parent,
              const std::string& parent_path) {
    add_job("resume", child, parent, parent_path);
    plan_.is_partial = true;
  }

  void create(const WantedInstance& child, const client::Destination& parent,
              const std::string& parent_path) {
    add_job("create", child, parent, parent_path);
    for (const auto& inner : child.children)
      create(inner, parent.at_path(child.name), path_below(parent_path, child.name));
  }

  template <ClientRequest Kind>
  void add_update(const char* action, const std::string& path, std::string details,
                  const client::Destination& parent, Kind request) {
    other_steps_.push_back({.row = {action, path, std::move(details)},
                            .take = [parent, request] { cli::connect(parent)->ask(request); }});
  }

  void compare_child(const WantedInstance& wanted, const ChildRow& child,
                     const client::Destination& parent, const std::string& parent_path) {
    const auto path = path_below(parent_path, wanted.name);
    const auto where = parent.below(child.job);
    if (child.nesting->has_command)
      throw InputError(fmt::format("{}: {} is job {}, which runs a command: choose another name",
                                   wanted.place, path, raw(child.job)));
    if (is_ending(parent, child.job)) {
      cancels_.push_back({.row = {"await", path, "it is ending"},
                          .take = [parent, job = child.job] { await_end_of_child(parent, job); }});
      resume(wanted, parent, parent_path);
      return;
    }
    // A mistyped name would take a working child's room away, and give it none.
    if (const auto problem = misfit_of(wanted.request());
        !problem.empty() && child.held && !wanted.nesting().elasticity &&
        !child.size().elasticity && misfit_of(child.request).empty())
      throw InputError(fmt::format("{}: {} runs now, and could not after this change: {}",
                                   wanted.place, path, problem));
    if (const auto why = reason_for_new_job(wanted, child, where); !why.empty()) {
      shrinks_.push_back({.row = {"drain", path, why}, .take = [where] { drain_child(where); }});
      resume(wanted, parent, parent_path);
      return;
    }
    compare_options(wanted, child, parent, path);
    std::optional<DeployStep> shrink;
    if (!wanted.nesting().elasticity) shrink = compare_size(wanted.request(), child, parent, path);
    compare(wanted, where);
    if (shrink) shrinks_.push_back(std::move(*shrink));
  }

  void compare_options(const WantedInstance& wanted, const ChildRow& child,
                       const client::Destination& parent, const std::string& path) {
    const auto& request = wanted.request();
    const auto& terms = wanted.nesting().elasticity;
    // A fixed child has shrunk by the time of these steps, and grows after them.
    Resize change{child.job, least_of(child.request.each, request.each),
                  std::min(child.request.nodes, request.nodes), terms};
    if (terms != child.size().elasticity)
      add_update("resize", path, "from " + size_text(child.size()) + " to " + terms->text(), parent,
                 change);
    if (request.rules != child.request.rules) {
      change.rules = request.rules;
      const auto rules = request.rules->text();
      add_update("update", path, rules.empty() ? "any workers" : rules, parent, change);
    }
    const Control update{.verb = Verb::update, .jobs = {{.job = child.job}}};
    if (request.limit != child.request.limit) {
      auto limited = update;
      limited.limit = request.limit;
      add_update("update", path, "time limit " + duration_text(request.limit), parent, limited);
    }
    if (const auto priority = wanted.job.program.options->priority; priority != child.priority) {
      auto reordered = update;
      reordered.priority = priority;
      add_update("update", path, fmt::format("priority {}", priority), parent, reordered);
    }
  }

  /// Adds the step by which a fixed child grows, and returns the one by which it first shrinks.
  std::optional<DeployStep> compare_size(const Request& request, const ChildRow& child,
                                         const client::Destination& parent,
                                         const std::string& path) {
    // The child may hold more than its request, if it is still draining from an earlier change.
    auto held = child.held.value_or(child.request);
    if (child.request.each.mem_bytes == 0) held.each.mem_bytes = 0;
    const Request has{.each = most_of(held.each, child.request.each),
                      .nodes = std::max(held.nodes, child.request.nodes)};
    const Request least{.each = least_of(request.each, has.each),
                        .nodes = std::min(request.nodes, has.nodes)};
    const auto resize = [&](const Request& from, const Request& to) {
      return DeployStep{
          .row = {"resize", path, "from " + request_text(from) + " to " + request_text(to)},
          .take = [=] { cli::resize_child(parent, path, child.job, to, true); }};
    };
    if (!least.holds(request)) {
      other_steps_.push_back(resize(least, request));
    } else if (least.holds(has) && !child.request.holds(request)) {
      other_steps_.push_back(resize(child.request, request));
    }
    return least.holds(has) ? std::nullopt : std::optional{resize(has, least)};
  }

  void compare_settings(const ChosenSettings& chosen, const Status& status,
                        const client::Destination& where) {
    const auto& wanted = chosen.resolved.settings;
    std::vector<std::string> changes;
    if (wanted.preset != status.settings.preset || wanted.plugin != status.settings.plugin)
      changes.push_back("preset " + wanted.preset);
    for (const auto& [name, value] : wanted.values) {
      const auto present = status.settings.values.find(name);
      if (present != status.settings.values.end() && present->second.text != value.text)
        changes.push_back(name + "=" + value.text);
    }
    if (changes.empty()) return;
    const UsePreset request{.choice = chosen.choice, .settings = wanted};
    other_steps_.push_back({.row = {"switch", status.site.path, config::join(changes, ", ")},
                            .take = [where, request] { cli::connect(where)->ask(request); }});
  }

  bool prunes_;
  WorkerList workers_;
  DeployPlan plan_;
  std::vector<DeployStep> cancels_;
  std::vector<DeployStep> shrinks_;  ///< A child shrinks after its own children have.
  std::vector<DeployStep> other_steps_;
};

}  // namespace

DeployPlan plan_deployment(const WantedInstance& wanted, const client::Destination& top,
                           bool prunes) {
  const auto client = cli::connect(top);
  auto workers = client->ask(ListWorkers{});
  check_shares(wanted, *client, workers, prunes);
  DeployPlanner planner{prunes, std::move(workers)};
  planner.compare(wanted, top);
  return planner.plan();
}

}  // namespace rota::daemon
