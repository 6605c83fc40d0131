#include "daemon/replay/tree_input.hpp"

#include "config/workloads/cluster.hpp"
#include "core/model/errors.hpp"

namespace rota::daemon {
namespace {

void add_descendants(const WantedInstance& parent, sim::Tree& tree) {
  const auto parent_index = tree.instances.size() - 1;
  for (const auto& child : parent.children) {
    // Where a policy runs changes nothing in a replay, which has no processes.
    auto nesting = child.nesting();
    nesting.has_policy_on_worker = false;
    auto job = *child.job.program.options;
    job.child = share(std::move(nesting));
    tree.instances.push_back({.path = path_below(tree.instances[parent_index].path, child.name),
                              .parent = parent_index,
                              .settings = child.chosen.value().resolved.settings,
                              .job = share(std::move(job))});
    add_descendants(child, tree);
  }
}

}  // namespace

WantedInstance read_tree_to_replay(const config::Options& options) {
  for (const std::string option : {"preset", "set"}) {
    if (options.has(option))
      throw InputError("--" + option + " does not go with --tree: write it in the tree file");
  }
  const auto described = config::read_tree_file(config::Source::read(options.get("tree").value()));
  auto usual = choose_settings(options, implied_preset(options), std::nullopt);
  auto top = check_tree(described, options, usual.choice);
  if (!top.chosen) top.chosen = std::move(usual);
  return top;
}

void check_room_for_tree(const WantedInstance& top, const std::vector<WorkerInfo>& workers) {
  Amounts room;
  for (const auto& worker : workers) room.add(Amounts::of(worker.capacity));
  // Memory that no worker states never runs short, and would only clutter the message.
  if (room.mem_bytes >= config::ample_bytes) room.mem_bytes = Amounts::no_limit;
  check_promises(top, room, "all that the workers have");
}

sim::Tree replay_tree_of(const WantedInstance& top) {
  sim::Tree tree{.instances = {{.settings = top.chosen.value().resolved.settings}}};
  add_descendants(top, tree);
  return tree;
}

}  // namespace rota::daemon
