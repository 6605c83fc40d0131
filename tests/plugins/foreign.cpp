// This shared object claims a version of the plugin interface, and has nothing else of it.
#include <rota/plugin.hpp>

extern "C" std::uint32_t rota_plugin_version() {
  return rota::plugin::api_version + VERSIONS_AHEAD;
}
