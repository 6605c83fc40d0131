#include "plugins/host/library.hpp"

#include <dlfcn.h>
#include <fmt/core.h>
#include <sys/mman.h>

#include <mutex>

#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "os/files.hpp"
#include "plugins/host/adapter.hpp"

namespace rota::plugin_host {
namespace {

template <class Function>
void find_symbol(void* library, const std::string& plugin, const char* name, Function*& function) {
  function = reinterpret_cast<Function*>(dlsym(library, name));
  if (function == nullptr) {
    throw InputError(fmt::format("{} is not a Rota plugin: it has no {} (is ROTA_PLUGIN missing?)",
                                 printable(plugin), name));
  }
}

/// Loads a copy of the file that is made in memory. The loader would not read a path a second time,
/// and the process would crash if a loaded file were overwritten. Returns null if the copy cannot
/// be loaded, as happens to a plugin that finds libraries by its own path.
void* open_copy(const Path& path) {
  struct Copy {
    os::Fd file;
    void* library = nullptr;
  };
  static std::mutex mutex;
  static std::map<std::string, Copy> by_content;
  auto content = std::filesystem::is_regular_file(path) ? os::try_read_file(path) : std::nullopt;
  if (!content) return nullptr;
  const std::lock_guard lock{mutex};
  if (const auto known = by_content.find(*content); known != by_content.end())
    return known->second.library;
  os::Fd file{memfd_create(path.filename().c_str(), MFD_CLOEXEC)};
  if (!file || !os::write_all(file.get(), *content)) return nullptr;
  void* library =
      dlopen(fmt::format("/proc/self/fd/{}", file.get()).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library != nullptr) by_content[std::move(*content)] = {std::move(file), library};
  return library;
}

/// Shows the settings to a plugin as its parameters.
class SettingsView : public plugin::Parameters {
 public:
  explicit SettingsView(const Settings& settings) : settings_(settings) {}

  std::int64_t number(std::string_view name) const override { return value(name).number; }
  std::string text(std::string_view name) const override { return value(name).text; }

 private:
  const Value& value(std::string_view name) const {
    const auto found = settings_.values.find(name);
    if (found == settings_.values.end()) {
      throw Error("it reads the parameter " + in_quotes(name) + ", but its description omits it");
    }
    return found->second;
  }

  const Settings& settings_;
};

}  // namespace

PluginLibrary::PluginLibrary(const std::string& plugin, const std::filesystem::path& folder)
    : name_(plugin) {
  const bool is_path = plugin.find('/') != std::string::npos;
  const auto path = is_path ? std::filesystem::path{plugin} : folder / (plugin + ".so");
  void* library = is_path ? open_copy(path) : nullptr;
  if (library == nullptr) library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    throw InputError(
        fmt::format("cannot load the plugin {}: {}", printable(plugin), printable(dlerror())));
  }
  std::uint32_t (*version)() = nullptr;
  find_symbol(library, plugin, "rota_plugin_version", version);
  if (version() != plugin::api_version) {
    throw InputError(fmt::format(
        "plugin {} was built for version {} of the plugin interface, and this Rota has version {}: "
        "rebuild it",
        printable(plugin), version(), plugin::api_version));
  }
  find_symbol(library, plugin, "rota_plugin_describe", describe_);
  find_symbol(library, plugin, "rota_plugin_create", create_);
}

plugin::Description PluginLibrary::describe() const {
  plugin::Description description;
  try {
    describe_(description);
  } catch (...) {
    throw InputError(
        printable("plugin " + name_ + " cannot describe itself: " + current_exception_text()));
  }
  return description;
}

std::unique_ptr<policy::Strategy> PluginLibrary::create(const Settings& settings) const {
  std::unique_ptr<plugin::Policy> policy;
  try {
    create_(SettingsView{settings}, policy);
  } catch (...) {
    throw InputError(printable("plugin " + name_ + " cannot start: " + current_exception_text()));
  }
  return adapt(std::move(policy), describe());
}

}  // namespace rota::plugin_host
