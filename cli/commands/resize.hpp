#pragma once

#include "cli/command_specs.hpp"

namespace rota::cli {

/// Returns the child once it has that size. Unless `waits`, it also returns as soon as the child is
/// found to be draining, or does not answer.
ChildRow resize_child(const client::Destination& where, const std::string& path, JobId child,
                      const Request& size, bool waits);
/// Whether it holds just what it is to have, and knows that.
bool is_settled(const ChildRow& child);
int resize_command(const Invocation& call);

}  // namespace rota::cli
