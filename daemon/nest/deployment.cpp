#include "daemon/nest/deployment.hpp"

#include "cli/commands/commands.hpp"
#include "cli/commands/resize.hpp"
#include "cli/output/terminal.hpp"
#include "config/strings.hpp"
#include "core/model/text.hpp"

namespace rota::daemon {
namespace {

/// Cancels a child's job, and waits until it has ended and its room is free.
void cancel_child(const client::Destination& parent, JobId job) {
  const auto client = cli::connect(parent);
  client->ask(Control{.verb = Verb::cancel, .jobs = {{.job = job}}});
  const Wait until_ended{.targets = {Target::of({.job = job})}, .patience = endless};
  const Wait at_once{.targets = until_ended.targets};
  bool has_ended = false;
  while (!has_ended) has_ended = client->await(until_ended, at_once).tasks.unfinished() == 0;
}

client::Destination child_named(client::Destination parent, const std::string& name) {
  parent.at += (parent.at.empty() ? "" : "/") + name;
  return parent;
}

/// Walks the wanted tree and the running one together, and collects a step for each difference.
class DeployPlanner {
 public:
  explicit DeployPlanner(bool prunes) : prunes_(prunes) {}

  /// Compares a running instance, and all below it, with what is wanted.
  void compare(const WantedInstance& wanted, const client::Destination& where) {
    const auto client = cli::connect(where);
    const auto status = client->ask(GetStatus{.with_unfinished = true});
    const auto& path = status.site.path;
    if (wanted.chosen) compare_settings(*wanted.chosen, status, where);
    std::map<std::string, ChildRow> present;
    for (const auto& child : client->ask(ListChildren{}).rows) {
      if (std::ranges::any_of(status.unfinished, [&](const Target& jobs) {
            return jobs.first <= child.job && child.job <= jobs.last;
          }))
        present.emplace(child.name, child);
    }
    for (const auto& child : wanted.children) {
      if (const auto found = present.extract(child.name)) {
        compare_child(child, found.mapped(), where, path);
      } else {
        create(child, where, path);
      }
    }
    for (const auto& [name, child] : present) {
      if (!prunes_) {
        cli::warn(path_below(path, name) +
                  " is not in the file, and stays: --prune would cancel it");
        continue;
      }
      cancels_.push_back({.row = {"cancel", path_below(path, name), "with all its jobs"},
                          .take = [where, job = child.job] { cancel_child(where, job); }});
    }
  }

  /// Returns the steps. Those that make room come first, because the others may need that room.
  std::vector<DeployStep> steps() const {
    auto all = cancels_;
    for (const auto* later : {&shrinks_, &other_steps_})
      all.insert(all.end(), later->begin(), later->end());
    return all;
  }

 private:
  void create(const WantedInstance& child, const client::Destination& parent,
              const std::string& parent_path) {
    const auto path = path_below(parent_path, child.name);
    other_steps_.push_back(
        {.row = {"create", path,
                 request_text(child.request()) + ", preset " + child.chosen->choice.preset},
         .take = [parent, job = child.job] {
           cli::submit_jobs(*cli::connect(parent), {job}, false);
         }});
    for (const auto& inner : child.children) create(inner, child_named(parent, child.name), path);
  }

  void compare_child(const WantedInstance& wanted, const ChildRow& child,
                     const client::Destination& parent, const std::string& parent_path) {
    const auto path = path_below(parent_path, wanted.name);
    const auto& request = wanted.request();

    // The child may hold more than its request, if it is still draining from an earlier change.
    const auto held = child.held.value_or(child.request);
    const Request has{.each = most_of(held.each, child.request.each),
                      .nodes = std::max(held.nodes, child.request.nodes)};
    // The child first shrinks to this size, and then grows to the wanted one.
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

    if (request.limit != child.request.limit) {
      const Control update{
          .verb = Verb::update, .jobs = {{.job = child.job}}, .limit = request.limit};
      other_steps_.push_back({.row = {"update", path, "time limit " + duration_text(request.limit)},
                              .take = [parent, update] { cli::connect(parent)->ask(update); }});
    }
    if (child.running) {
      compare(wanted, parent.below(child.job));
    } else {
      cli::warn(
          path +
          " has yet to start, so its preset and its children were not looked at: deploy again "
          "once it has");
    }
    if (!least.holds(has)) shrinks_.push_back(resize(has, least));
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
  std::vector<DeployStep> cancels_;
  std::vector<DeployStep> shrinks_;  ///< A child shrinks after its own children have.
  std::vector<DeployStep> other_steps_;
};

}  // namespace

std::vector<DeployStep> plan_deployment(const WantedInstance& wanted,
                                        const client::Destination& top, bool prunes) {
  DeployPlanner planner{prunes};
  planner.compare(wanted, top);
  return planner.steps();
}

}  // namespace rota::daemon
