#include "actors/policy/actor.hpp"

#include "core/policy/policy.hpp"
#include "os/system.hpp"

namespace rota {

PluginLibrary open_plugin(const std::string& plugin) {
  return {plugin, library_folder() / "plugins"};
}

std::unique_ptr<Machine> make_policy() {
  return std::make_unique<Policy>(
      [](const Settings& settings) { return open_plugin(settings.plugin).create(settings); });
}

}  // namespace rota
