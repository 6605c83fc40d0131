#include "transport/versions.hpp"

#include <fmt/core.h>

#include "core/messages/message.hpp"
#include "core/model/text.hpp"

namespace rota::transport {

std::string release() { return ROTA_VERSION; }

Version own_version() { return {.release = release(), .protocol = protocol_version}; }

std::string version_text(const Version& version) {
  constexpr std::size_t longest_release = 40;
  return fmt::format("{} (protocol {})",
                     version.release.empty()
                         ? "an earlier Rota"
                         : "Rota " + printable(version.release.substr(0, longest_release)),
                     version.protocol);
}

std::string mismatch_text(const Version& instance, const Version& program) {
  return fmt::format(
      "the instance runs {} and this program is {}, which cannot work together: use the instance's "
      "version here, or stop the instance with its own version and start it with this one",
      version_text(instance), version_text(program));
}

}  // namespace rota::transport
