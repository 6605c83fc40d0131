#pragma once

#include "config/options.hpp"
#include "core/messages/requests.hpp"

namespace rota::daemon {

/// Makes the job that runs a child instance, from the options of `rota nest`. The child runs
/// `command`, if there is one. Throws `InputError`.
NewJob make_child_job(config::Options options, const Choice& choice,
                      const std::vector<std::string>& command);

}  // namespace rota::daemon
