#pragma once

#include <memory>

#include "core/messages/message.hpp"
#include "plugins/host/library.hpp"

namespace rota {

/// A built-in plugin by its name, or any other by its path.
PluginLibrary open_plugin(const std::string& plugin);
/// The policy machine, with the means to load the plugin that the queue will name.
std::unique_ptr<Machine> make_policy();

}  // namespace rota
