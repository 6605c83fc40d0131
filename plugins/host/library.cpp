#include "plugins/host/library.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "plugins/host/adapter.hpp"

namespace rota {
namespace {

template <class Function>
void find_symbol(void* library, const std::string& plugin, const char* name, Function*& function) {
  function = reinterpret_cast<Function*>(dlsym(library, name));
  if (function == nullptr) {
    throw InputError(fmt::format("{} is not a Rota plugin: it has no {} (is ROTA_PLUGIN missing?)",
                                 in_quotes(plugin), name));
  }
}

class SettingsView : public plugin::Parameters {
 public:
  explicit SettingsView(const Settings& settings) : settings_(settings) {}

  std::int64_t number(std::string_view name) const override { return value(name).number; }
  std::string text(std::string_view name) const override { return value(name).text; }

 private:
  const Value& value(std::string_view name) const {
    const auto found = settings_.values.find(name);
    if (found == settings_.values.end()) {
      throw Error(fmt::format("plugin {} reads the parameter {}, but its description omits it",
                              in_quotes(settings_.plugin), in_quotes(name)));
    }
    return found->second;
  }

  const Settings& settings_;
};

}  // namespace

PluginLibrary::PluginLibrary(const std::string& plugin, const std::filesystem::path& folder) {
  const bool is_path = plugin.find('/') != std::string::npos;
  const auto path = is_path ? std::filesystem::path{plugin} : folder / (plugin + ".so");
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    throw InputError(
        fmt::format("cannot load the plugin {}: {}", in_quotes(plugin), printable(dlerror())));
  }
  std::uint32_t (*version)() = nullptr;
  find_symbol(library, plugin, "rota_plugin_version", version);
  if (version() != plugin::api_version) {
    throw InputError(fmt::format(
        "plugin {} was built for version {} of the plugin interface, and this Rota has version {}: "
        "rebuild it",
        in_quotes(plugin), version(), plugin::api_version));
  }
  find_symbol(library, plugin, "rota_plugin_describe", describe_);
  find_symbol(library, plugin, "rota_plugin_create", create_);
}

plugin::Description PluginLibrary::describe() const {
  plugin::Description description;
  describe_(description);
  return description;
}

std::unique_ptr<Strategy> PluginLibrary::create(const Settings& settings) const {
  std::unique_ptr<plugin::Policy> policy;
  create_(SettingsView{settings}, policy);
  return adapt(std::move(policy));
}

}  // namespace rota
