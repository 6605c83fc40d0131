#pragma once

#include <filesystem>
#include <memory>
#include <rota/plugin.hpp>
#include <string>

#include "core/model/settings.hpp"

namespace rota::policy {
class Strategy;
}

namespace rota::plugin_host {

/// Loads a plugin's file, which then stays loaded for the life of the process. A user's file is
/// read afresh each time, so a plugin can be rebuilt while an instance runs it.
class PluginLibrary {
 public:
  /// `plugin` is the name of a plugin in `folder`, or a path. Throws `InputError` if it is missing,
  /// is no plugin, or was built for another version of the interface.
  PluginLibrary(const std::string& plugin, const std::filesystem::path& folder);

  // These two throw `InputError` for whatever the plugin throws.
  plugin::Description describe() const;
  std::unique_ptr<policy::Strategy> create(const Settings& settings) const;

 private:
  std::string name_;
  void (*describe_)(plugin::Description&) = nullptr;
  void (*create_)(const plugin::Parameters&, std::unique_ptr<plugin::Policy>&) = nullptr;
};

}  // namespace rota::plugin_host
