#include "core/model/plugin_state.hpp"

#include <fmt/core.h>

#include <cctype>
#include <cstdint>

#include "core/model/text.hpp"

namespace rota::inline model {

std::string PluginState::name_for(const std::string& plugin) {
  constexpr std::size_t longest_stem = 64;
  std::string stem;
  for (const char letter : plugin.substr(plugin.rfind('/') + 1, longest_stem))
    stem += std::isalnum(static_cast<unsigned char>(letter)) != 0 ? letter : '-';
  if (stem == plugin) return stem;
  // Two paths may end in the same name.
  return fmt::format("{}-{:08x}", stem, stable_hash(plugin) % (std::uint64_t{1} << 32U));
}

}  // namespace rota::inline model
