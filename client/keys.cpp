#include "client/keys.hpp"

#include <fmt/core.h>

#include "core/model/errors.hpp"
#include "core/model/text.hpp"

namespace rota::client {
namespace {

/// Returns the addressed instance's path by names, whichever way the user has written it.
std::string path_for_keys(Client& client) {
  const auto& destination = client.destination();
  auto path = client.ask(GetStatus{}).site.path;
  if (destination.access_file) return path;
  const auto top =
      destination.at.empty() ? path : Client{destination.top()}.ask(GetStatus{}).site.path;
  if (top == "/") return path;
  throw InputError(fmt::format(
      "{} is the folder of a child, and only the root has keys: give the root's folder with --dir, "
      "and --at {}",
      printable(destination.folder.string()), path));
}

}  // namespace

NewKey create_key(Client& client, const std::string& name, KeyRole role, const std::string& group) {
  const auto pair = transport::make_key_pair();
  const auto created = client.ask(
      CreateKey{.key = {.name = name, .role = role, .path = path_for_keys(client), .group = group},
                .public_key = pair.public_key});
  transport::Access access{.endpoint = created.endpoint,
                           .server_key = created.server_key,
                           .public_key = pair.public_key,
                           .secret_key = pair.secret_key};
  // The maker's own file may name a tunnel, or another of the head's names, which is known to work.
  if (const auto& own_file = client.destination().access_file)
    access.endpoint = transport::read_access(*own_file).value_or(access).endpoint;
  return {.info = created.key, .access_file = transport::access_file_text(created.key, access)};
}

std::vector<KeyInfo> list_keys(Client& client) {
  return client.ask(ListKeys{path_for_keys(client)}).rows;
}

std::vector<KeyInfo> revoke_key(Client& client, const std::string& name) {
  return client.ask(RevokeKey{.path = path_for_keys(client), .name = name}).rows;
}

}  // namespace rota::client
