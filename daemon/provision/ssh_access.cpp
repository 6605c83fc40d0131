#include "daemon/provision/ssh_access.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "client/keys.hpp"
#include "core/model/errors.hpp"
#include "os/files.hpp"
#include "os/folder.hpp"
#include "os/system.hpp"
#include "transport/access.hpp"

namespace rota::daemon::ssh {
namespace {

/// Returns an empty name if the file is missing.
std::string key_name_in(const Path& file) {
  auto fields = os::read_properties(file);
  return fields ? (*fields)["key-name"] : "";
}

void make_key_unless_valid(const client::Destination& instance, const Path& file) {
  const auto name = key_name_in(file);
  if (!name.empty() && !os::Folder{instance.folder}.is_running()) return;
  client::Client client{instance};
  if (std::ranges::count(client::list_keys(client), name, &KeyInfo::name) > 0) return;
  const auto new_name = fmt::format("ssh-{:08x}", static_cast<std::uint32_t>(os::random_id()));
  os::write_file(file, client::create_key(client, new_name, KeyRole::worker, "").access_file);
}

}  // namespace

ReadAccess access_for_hosts(const client::Destination& instance) {
  if (const auto& file = instance.access_file)
    return [file = *file] { return os::try_read_file(file).value_or(""); };
  const os::Folder folder{instance.folder};
  const auto file = folder.path() / "ssh-access";
  os::Fd lock;
  if (!os::wait_until(
          [&] { return static_cast<bool>(lock = os::try_lock(folder.locks() / "ssh-access")); },
          std::chrono::minutes{1}))
    throw Error("another `rota provision ssh` has been making its key for a minute");
  make_key_unless_valid(instance, file);
  const auto access = transport::read_access(file);
  if (!access) throw Error("cannot read " + file.string());
  // The key is read only once, so that revoking it shuts these hosts out for good. The instance may
  // come back on another port, which only its own access file shows.
  return [key = KeyInfo{.name = key_name_in(file), .role = KeyRole::worker}, access = *access,
          own_file = folder.access()]() mutable {
    auto fields = os::read_properties(own_file);
    if (fields && fields->contains("endpoint")) access.endpoint = fields->at("endpoint");
    return transport::access_file_text(key, access);
  };
}

}  // namespace rota::daemon::ssh
