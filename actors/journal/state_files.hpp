// Each plugin's state lies in a file of its own beside the journal, so that no fault in it can cost
// a job.
#pragma once

#include "core/messages/switching.hpp"
#include "os/folder.hpp"

namespace rota::actors {

/// Reads every state in the folder. One that cannot be read has its `problem` set. The folder keeps
/// only the latest few, and this removes the others.
PluginStates read_plugin_states(const os::Folder& folder);
/// Stores a state or sets it aside. If the disk has no room for it, the earlier state stays.
void store_plugin_state(const os::Folder& folder, const StateNews& news);

}  // namespace rota::actors
