#pragma once

#include "core/messages/requests.hpp"
#include "transport/client.hpp"

namespace rota {

/// Gives each job that has `--ranks`, and neither `--nodes` nor `--cpus`, the fewest of the present
/// workers that have a CPU for each rank. If they cannot, it stays on one, and waits for that.
void choose_nodes(Client& client, std::vector<NewJob>& jobs);

}  // namespace rota
