#pragma once

#include "core/messages/requests.hpp"
#include "transport/client.hpp"

namespace rota {

/// Makes the instance that the client has dialled the home of the jobs' files, and has it look for
/// their inputs, unless a dependency may yet make those. Keeps each job off the workers whose disk
/// is smaller than they are. Throws `InputError`.
void settle_inputs(Client& client, std::vector<NewJob>& jobs);

}  // namespace rota
