// Makes, lists and revokes keys. Each function concerns the instance that the client addresses, and
// those below it.
#pragma once

#include "client/client.hpp"

namespace rota::client {

struct NewKey {
  KeyInfo info;
  /// This text is the only copy of the key's secret half, which the instance never sees.
  std::string access_file;
};

/// An empty group stands for that of the client's own key, if it has one.
NewKey create_key(Client& client, const std::string& name, KeyRole role, const std::string& group);
std::vector<KeyInfo> list_keys(Client& client);
/// Returns that key, followed by those that were made with it and are revoked too.
std::vector<KeyInfo> revoke_key(Client& client, const std::string& name);

}  // namespace rota::client
