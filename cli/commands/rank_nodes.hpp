#pragma once

#include "client/client.hpp"
#include "core/messages/requests.hpp"

namespace rota::cli {

/// Gives each job that has `--ranks`, and neither `--nodes` nor `--cpus`, the fewest of the present
/// workers that have a CPU for each rank. If they cannot, it stays on one, and waits for that.
void choose_nodes(client::Client& client, std::vector<NewJob>& jobs);

}  // namespace rota::cli
