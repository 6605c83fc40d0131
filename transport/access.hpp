// The address of an instance's TCP port, and the file that carries it and a key to other machines.
#pragma once

#include <optional>
#include <string>

#include "core/messages/keys.hpp"
#include "os/fd.hpp"

namespace rota::transport {

/// Says where an instance is. For a TCP port, it also has the keys that admit its holder.
struct Access {
  std::string endpoint;
  std::string server_key;
  std::string public_key;
  std::string secret_key;
  /// The key is for this instance. The hub does not rely on it: it only tells commands where to go.
  std::string path = "/";
  std::string group;  ///< Jobs that are submitted with the file go to this group by default.

  bool is_remote() const { return !server_key.empty(); }
  bool operator==(const Access&) const = default;
};

/// Returns nothing if the file is missing or empty. Throws `InputError` if it is no access file.
std::optional<Access> read_access(const Path& file);
void write_access(const Path& file, const Access& access);
/// Returns the text of the access file of a key that has a name.
std::string access_file_text(const KeyInfo& key, const Access& access);

struct KeyPair {
  std::string public_key;
  std::string secret_key;
};
KeyPair make_key_pair();
/// Says whether the text is one half of a key pair, in ZeroMQ's encoding.
bool is_key(const std::string& text);

/// Returns the address from which this machine would reach that TCP endpoint. It sends nothing.
std::string own_address_towards(const Access& access);

struct HostPort {
  std::string host;  ///< An empty host means every interface.
  int port = 0;

  /// Throws `InputError` unless the text is HOST:PORT.
  static HostPort parse(const std::string& text);
  std::string text() const { return host + ":" + std::to_string(port); }
  /// Returns the host without the brackets of an IPv6 address.
  std::string bare_host() const {
    return host.starts_with('[') ? host.substr(1, host.size() - 2) : host;
  }
  bool is_wildcard() const {
    return host.empty() || host == "*" || host == "0.0.0.0" || host == "[::]";
  }
};

}  // namespace rota::transport
