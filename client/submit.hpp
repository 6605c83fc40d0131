// Submits jobs.
#pragma once

#include "client/client.hpp"

namespace rota::client {

/// A job that no present worker could hold either waits for a larger worker, or is refused.
enum class IfTooLarge : bool { wait, refuse };

/// Returns the group to which a job of this process is charged, unless it has `--group`.
std::string default_group(const Destination& destination);

/// Checks the jobs' inputs, chooses their nodes, plans their files, and submits all or none of
/// them. Returns the first job's id once they are durable. The other ids follow without gaps.
JobId submit(Client& client, std::vector<NewJob> jobs, IfTooLarge if_too_large, const Warn& warn);

}  // namespace rota::client
