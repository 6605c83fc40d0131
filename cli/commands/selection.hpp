// Reads the ids and the options by which a command selects jobs and tasks.
#pragma once

#include "cli/invocation.hpp"
#include "client/selection.hpp"

namespace rota::cli {

/// Reads those ids, and `--name`, `--state`, `--group` and `--since`. Throws `InputError`.
client::Selector parse_selector(const std::vector<std::string>& ids,
                                const config::Options& options = {});

/// Does the same for a command's operands, and refuses a command line that selects nothing.
client::Selector parse_required_selector(const Invocation& call);

/// Returns the command with plain ids in its `--after-` options, in place of `last`, ranges and
/// brackets. It asks the instance only if there are any of those.
Invocation with_plain_dependencies(Invocation call);

}  // namespace rota::cli
