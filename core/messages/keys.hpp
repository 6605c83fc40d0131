// These messages make, list and revoke the keys of the root's TCP port. The root's hub answers
// them itself, whichever instance they concern.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "core/model/ids.hpp"
#include "core/model/time.hpp"

namespace rota::inline messages {

/// Says what a key must allow, for its holder to make a request.
enum class Right : std::uint8_t {
  read,         ///< Readers' and clients' keys have this right.
  change,       ///< Clients' keys have this right.
  manage_keys,  ///< Clients' keys have this right, but the keys of tasks do not.
  work,         ///< Workers' keys have this right.
  everything,   ///< Only the local socket and the file `DIR/access` give this right.
  of_content,   ///< The request carries another, whose right it needs.
};

enum class KeyRole : std::uint8_t { client, reader, worker };
inline constexpr std::array key_role_names{"client", "reader", "worker"};

inline std::string name_of(KeyRole role) { return key_role_names.at(raw(role)); }

/// Describes a key that `rota access create` has made. It holds nothing secret.
struct KeyInfo {
  std::string name;
  KeyRole role = KeyRole::reader;
  std::string path = "/";  ///< The key reaches this instance and its descendants.
  std::string group;
  /// This names the key with which this one was made. It is empty if its maker had all rights.
  std::string made_by;
  WallTime created{};

  bool is_valid() const { return role <= KeyRole::worker; }
  ROTA_FIELDS(name, role, path, group, made_by, created)
};

/// The client draws the key, and keeps its secret half. A repeated request makes no second key.
struct CreateKey {
  KeyInfo key;  ///< The hub fills in `made_by` and `created`.
  std::string public_key;
  ROTA_FIELDS(key, public_key)
};

/// Holds the rest of what the new key's access file needs.
struct KeyCreated {
  KeyInfo key;
  std::string endpoint;
  std::string server_key;
  ROTA_FIELDS(key, endpoint, server_key)
};

/// Asks for the keys of that instance and of its descendants.
struct ListKeys {
  std::string path;
  ROTA_FIELDS(path)
};

/// Revokes a key of that instance or of a descendant, and the keys that were made with it. The
/// reply lists them.
struct RevokeKey {
  std::string path;
  std::string name;
  ROTA_FIELDS(path, name)
};

struct KeyList {
  std::vector<KeyInfo> rows;
  ROTA_FIELDS(rows)
};

}  // namespace rota::inline messages
