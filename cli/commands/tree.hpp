#pragma once

#include "cli/command_specs.hpp"

namespace rota::cli {

/// One instance of a tree.
struct TreeRow {
  std::string path;
  client::Destination destination;
  std::string state;  ///< A child's is its job's, `unreachable`, or `stopped` with its parent.
  std::string preset;
  std::int64_t cpus_milli = 0;
  std::optional<JobId> job;     ///< In its parent.
  std::optional<Counts> tasks;  ///< Unset if it has yet to start, or cannot be asked.
  std::optional<std::int64_t> due_cpus_milli;  ///< While it is being resized.
};

/// The instance and all its descendants, each before its own.
std::vector<TreeRow> read_tree(const client::Destination& top);
int tree_command(const Invocation& call);

}  // namespace rota::cli
