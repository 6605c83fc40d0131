#pragma once

#include "actors/tree/schedulers.hpp"
#include "core/messages/site.hpp"

namespace rota::daemon {

/// Returns the function that starts the schedulers of that instance's children, each as a process
/// of its own. Such a process exits when this one does, however that comes about.
actors::StartScheduler start_child_processes(Site site, Path root_folder);

}  // namespace rota::daemon
