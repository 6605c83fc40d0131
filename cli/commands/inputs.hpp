#pragma once

#include "client/client.hpp"
#include "core/messages/requests.hpp"

namespace rota::cli {

/// Makes the instance that the client has dialled the home of the jobs' files, and has it look for
/// their inputs, unless a dependency may yet make those. Keeps each job off the workers whose disk
/// is smaller than they are. Throws `InputError`.
void settle_inputs(client::Client& client, std::vector<NewJob>& jobs);

}  // namespace rota::cli
