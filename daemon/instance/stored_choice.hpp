// The file in an instance's folder that holds its preset and parameters from one start to the next.
#pragma once

#include <optional>

#include "core/model/settings.hpp"
#include "os/folder.hpp"

namespace rota::daemon {

/// Returns nothing if the folder has no such file. Throws if the file is damaged.
std::optional<Choice> read_stored_choice(const os::Folder& folder);
/// Replaces the file durably.
void store_choice(const Choice& choice, const os::Folder& folder);

}  // namespace rota::daemon
