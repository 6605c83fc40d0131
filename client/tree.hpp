// Walks a tree of instances.
#pragma once

#include "client/client.hpp"

namespace rota::client {

/// Describes one instance of a tree.
struct TreeRow {
  std::string path;
  Destination destination;
  /// A child has the state of its job, or is `unreachable`, or was `stopped` with its parent.
  std::string state;
  std::string preset;
  std::int64_t cpus_milli = 0;  ///< The instance holds this, or a fixed child would if it ran.
  bool is_elastic = false;
  /// For a fixed child these two are its size, and for the root they are all that its workers have.
  Amounts share;
  Amounts limit;
  Amounts held;
  Amounts used;              ///< The tasks of the instance and of its descendants have this much.
  std::optional<JobId> job;  ///< A child is this job in its parent.
  std::optional<Counts> tasks;  ///< It is unset if the instance has yet to start, or is silent.
  std::optional<std::int64_t> due_cpus_milli;  ///< It is set while the child is being resized.
};

/// Returns the client's instance and all its descendants, each before its own children. A
/// descendant that cannot be asked gets a warning, and still has its row.
std::vector<TreeRow> read_tree(Client& top, const Warn& warn);

/// Returns the child with that name or job id. Throws `InputError`, which names `parent_path`.
ChildRow find_child(Client& parent, const std::string& parent_path, const std::string& name);

}  // namespace rota::client
