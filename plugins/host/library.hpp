#pragma once

#include <filesystem>
#include <memory>
#include <rota/plugin.hpp>
#include <string>

#include "core/model/settings.hpp"

namespace rota {

class Strategy;

/// A loaded plugin file. It stays loaded for the life of the process.
class PluginLibrary {
 public:
  /// `plugin` is the name of a plugin in `folder`, or a path. Throws `InputError` if it is missing,
  /// is no plugin, or was built for another version of the interface.
  PluginLibrary(const std::string& plugin, const std::filesystem::path& folder);

  plugin::Description describe() const;
  std::unique_ptr<Strategy> create(const Settings& settings) const;

 private:
  void (*describe_)(plugin::Description&) = nullptr;
  void (*create_)(const plugin::Parameters&, std::unique_ptr<plugin::Policy>&) = nullptr;
};

}  // namespace rota
