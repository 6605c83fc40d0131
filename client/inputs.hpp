// Checks the inputs of staged jobs before they are submitted.
#pragma once

#include "client/client.hpp"
#include "core/messages/requests.hpp"

namespace rota::client {

/// Prepares the jobs that stage files. The instance that the client has dialled becomes the home of
/// their files, and looks for their inputs, unless a dependency may yet make those. Each job is
/// kept off the workers whose disk is too small for its inputs. A missing input is an `InputError`.
void settle_inputs(Client& client, std::vector<NewJob>& jobs, const Warn& warn);

}  // namespace rota::client
