#include "actors/metrics/snapshot.hpp"

#include "core/model/errors.hpp"
#include "os/system.hpp"

namespace rota::actors {
namespace {

/// This is longer than a child's accountant waits for a silent worker.
constexpr Duration child_timeout = std::chrono::seconds{2};

void add_tree(client::Client& client, const client::Destination& destination, Duration span,
              TreeSnapshot& tree) {
  auto own = Snapshot::take(client, span);
  const auto children = client.ask(ListChildren{}).rows;
  const auto path = own.status.site.path;
  tree.instances.push_back(std::move(own));
  for (const auto& child : children) {
    if (!child.running) continue;
    try {
      if (!child.connected) throw Error("it is away");
      client::Client inner{destination.below(child.job)};
      inner.set_deadline(os::steady_now() + child_timeout);
      add_tree(inner, destination.below(child.job), span, tree);
    } catch (const Error&) {
      tree.silent.push_back(path_below(path, child.name));
    }
  }
}

}  // namespace

TreeSnapshot TreeSnapshot::take(client::Client& client, const client::Destination& destination,
                                Duration span) {
  TreeSnapshot tree;
  add_tree(client, destination, span, tree);
  return tree;
}

}  // namespace rota::actors
