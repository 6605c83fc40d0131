// The keys of an instance's TCP port, and the file that carries them to other machines.
#pragma once

#include <optional>
#include <string>

#include "os/fd.hpp"

namespace rota::transport {

/// Where an instance is, and for a TCP port, the keys that admit the holder.
struct Access {
  std::string endpoint;
  std::string server_key;
  std::string public_key;
  std::string secret_key;

  bool is_remote() const { return !server_key.empty(); }
  bool operator==(const Access&) const = default;
};

/// Nothing if there is no such file. Throws `InputError` if it is no access file.
std::optional<Access> read_access(const Path& file);
void write_access(const Path& file, const Access& access);

/// This machine's address on its way to that TCP endpoint. It sends nothing.
std::string own_address_towards(const Access& access);

struct Keys {
  std::string server_secret;
  Access access;  ///< Without an endpoint.
};

/// Made once for a folder, so that copies of its access file outlast restarts.
Keys load_or_make_keys(const Path& file);

struct HostPort {
  std::string host;  ///< Empty for every interface.
  int port = 0;

  /// Throws `InputError`.
  static HostPort parse(const std::string& text);
  std::string text() const { return host + ":" + std::to_string(port); }
  /// Without the brackets of an IPv6 address.
  std::string bare_host() const {
    return host.starts_with('[') ? host.substr(1, host.size() - 2) : host;
  }
  bool is_wildcard() const {
    return host.empty() || host == "*" || host == "0.0.0.0" || host == "[::]";
  }
};

}  // namespace rota::transport
