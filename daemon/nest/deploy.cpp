// `rota deploy`: checks a described tree, compares it with the one that runs, and only then acts.
#include <fmt/core.h>

#include "cli/commands/commands.hpp"
#include "cli/commands/resize.hpp"
#include "cli/output/json.hpp"
#include "config/spelling.hpp"
#include "config/tree_file.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "daemon/commands/choose.hpp"
#include "daemon/nest/command.hpp"

namespace rota::daemon {
namespace {

/// A described instance whose every value has been checked.
struct Wanted {
  std::string name;
  std::string place;
  std::optional<Chosen> chosen;  ///< Unset for a top whose preset the file leaves alone.
  NewJob job;
  std::vector<Wanted> children;

  const Request& request() const { return job.program.options->request; }
};

struct Step {
  cli::DeployRow row;
  std::function<void()> take;
};

/// Otherwise some would wait for ever, since none ends by itself.
void check_room(const Wanted& parent) {
  Resources room;
  room.add(parent.request().each, parent.request().nodes);
  for (const auto& child : parent.children) {
    room.add(child.request().each, -std::int64_t{child.request().nodes});
    if (parent.request().each.covers(child.request().each) &&
        child.request().nodes <= parent.request().nodes && room.covers({}) &&
        std::ranges::all_of(room.named, [](const auto& count) { return count.second >= 0; }))
      continue;
    throw InputError(fmt::format(
        "{}: {} needs {}, and {} has no room for that beside its other children: it has {} in all",
        child.place, child.name, request_text(child.request()), parent.name,
        request_text(parent.request())));
  }
}

/// `earlier` is for the top, which has it; a child has none.
Wanted check(const config::DescribedInstance& described, const config::Options& common,
             const std::optional<Choice>& earlier) {
  Wanted wanted{described.name, described.place};
  auto options = described.options;
  if (const auto config = common.get("config")) options.add("config", *config);
  try {
    if (!earlier || options.has("preset") || options.has("set"))
      wanted.chosen = choose_settings(options, options.get("preset"), earlier);
    if (!earlier) wanted.job = make_child_job(options, wanted.chosen->choice, {});
  } catch (const InputError& error) {
    throw InputError(described.place + ": " + error.what());
  }
  for (const auto& child : described.children)
    wanted.children.push_back(check(child, common, std::nullopt));
  if (!earlier) check_room(wanted);
  return wanted;
}

class Comparison {
 public:
  explicit Comparison(bool prunes) : prunes_(prunes) {}

  /// For an instance that runs.
  void compare(const Wanted& wanted, const client::Destination& where) {
    const auto client = cli::connect(where);
    const auto status = client->ask(GetStatus{true});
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
      const auto found = present.extract(child.name);
      found ? compare_child(child, found.mapped(), where, path) : create(child, where, path);
    }
    for (const auto& [name, child] : present) {
      if (!prunes_) {
        cli::warn(path_below(path, name) +
                  " is not in the file, and stays: --prune would cancel it");
        continue;
      }
      cancels_.push_back(
          {{"cancel", path_below(path, name), "with all its jobs"}, [where, job = child.job] {
             const auto client = cli::connect(where);
             client->ask(Control{Verb::cancel, {{job, {}}}});
             // Until its room is free.
             const std::vector<Target> targets{{job, job, {}}};
             while (client->await(Wait{targets, endless}, Wait{targets, {}}).tasks.unfinished() >
                    0) {
             }
           }});
    }
  }

  /// First those that make room, which the others may need.
  std::vector<Step> steps() const {
    auto all = cancels_;
    for (const auto* later : {&shrinks_, &steps_})
      all.insert(all.end(), later->begin(), later->end());
    return all;
  }

 private:
  static client::Destination below(client::Destination where, const std::string& name) {
    where.at += (where.at.empty() ? "" : "/") + name;
    return where;
  }

  void create(const Wanted& child, const client::Destination& parent,
              const std::string& parent_path) {
    const auto path = path_below(parent_path, child.name);
    steps_.push_back(
        {{"create", path,
          request_text(child.request()) + ", preset " + child.chosen->choice.preset},
         [parent, job = child.job] { cli::submit_jobs(*cli::connect(parent), {job}, false); }});
    for (const auto& inner : child.children) create(inner, below(parent, child.name), path);
  }

  void compare_child(const Wanted& wanted, const ChildRow& child, const client::Destination& parent,
                     const std::string& parent_path) {
    const auto path = path_below(parent_path, wanted.name);
    const auto& request = wanted.request();

    // It may still be draining from an earlier change.
    const auto held = child.held.value_or(child.request);
    const Request has{most_of(held.each, child.request.each),
                      std::max(held.nodes, child.request.nodes)};
    const Request least{least_of(request.each, has.each), std::min(request.nodes, has.nodes)};
    const auto resize = [&](const Request& from, const Request& to) {
      return Step{{"resize", path, "from " + request_text(from) + " to " + request_text(to)},
                  [=] { cli::resize_child(parent, path, child.job, to, true); }};
    };
    if (!least.holds(request)) {
      steps_.push_back(resize(least, request));
    } else if (least.holds(has) && !child.request.holds(request)) {
      steps_.push_back(resize(child.request, request));
    }

    if (request.limit != child.request.limit)
      steps_.push_back(
          {{"update", path, "time limit " + duration_text(request.limit)},
           [parent, update = Control{Verb::update, {{child.job, {}}}, {}, request.limit}] {
             cli::connect(parent)->ask(update);
           }});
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

  void compare_settings(const Chosen& chosen, const Status& status,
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
    steps_.push_back({{"switch", status.site.path, config::join(changes, ", ")},
                      [where, request = UsePreset{chosen.choice, wanted}] {
                        cli::connect(where)->ask(request);
                      }});
  }

  bool prunes_;
  std::vector<Step> cancels_;
  std::vector<Step> shrinks_;  ///< A child's after those of its own children.
  std::vector<Step> steps_;
};

}  // namespace

int deploy_command(const cli::Invocation& call) {
  const auto described = config::read_tree_file(config::Source::read(call.operands[0]));
  const auto top = call.destination();
  const auto wanted =
      check(described, call.options, choice_of(cli::connect(top)->ask(GetStatus{}).settings));
  Comparison comparison{call.options.has("prune")};
  comparison.compare(wanted, top);
  const auto steps = comparison.steps();
  for (const auto& [row, take] : steps) {
    if (!call.options.has("dry-run")) take();
    call.json()
        ? cli::print_json(row)
        : cli::print(printable(fmt::format("{} {}: {}", row.action, row.path, row.details)) + "\n");
    cli::flush_output();
  }
  if (steps.empty()) cli::complain("nothing differs");
  return 0;
}

}  // namespace rota::daemon
