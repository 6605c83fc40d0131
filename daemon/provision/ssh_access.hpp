#pragma once

#include <functional>
#include <string>

#include "client/destination.hpp"

namespace rota::daemon::ssh {

/// Gives the present text of the access file that the hosts are to have. The text is empty while it
/// cannot be read.
using ReadAccess = std::function<std::string()>;

/// The hosts get the file of `--access`. Without one, they get a worker's key that is kept in the
/// instance's folder. This function makes that key if it is missing or has been revoked.
ReadAccess access_for_hosts(const client::Destination& instance);

}  // namespace rota::daemon::ssh
