// Programs of different releases work together only if they speak the same protocol.
#pragma once

#include <cstdint>
#include <string>

namespace rota::transport {

struct Version {
  std::string release;  ///< This is empty if the program did not name its release.
  std::uint32_t protocol = 0;
};

/// Returns this program's release, as `rota --version` prints it.
std::string release();
Version own_version();

/// Returns the refusal of a program that does not speak its instance's protocol.
std::string mismatch_text(const Version& instance, const Version& program);
/// Returns a text such as `Rota 0.1.0 (protocol 4080)`.
std::string version_text(const Version& version);

}  // namespace rota::transport
