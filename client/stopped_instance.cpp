#include "client/stopped_instance.hpp"

#include <algorithm>

#include "client/client.hpp"
#include "core/model/errors.hpp"
#include "core/model/placeholders.hpp"
#include "os/clocks.hpp"
#include "os/files.hpp"

namespace rota::client {
namespace {

bool answers_soon(const Destination& destination) {
  try {
    Client client{destination.top()};
    client.set_deadline(os::steady_now() + std::chrono::seconds{2});
    client.ask(GetStatus{});
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

bool has_only_records(const Destination& destination) {
  if (destination.access_file) return false;
  const os::Folder folder{destination.folder};
  if (std::error_code error; !exists(folder.journal(), error) || folder.is_running()) return false;
  // A lock that is held on another host may not show here.
  return !folder.other_host() || !answers_soon(destination);
}

bool may_have_workers_left(const os::Folder& folder) {
  const auto owner = folder.owner().value_or(os::Folder::Owner{});
  if (owner.stopped && !owner.has_kept_workers) return false;
  if (!owner.listen.empty() || folder.other_host()) return true;
  const auto locks = os::matching_paths(escape_wildcards(folder.locks().string()) + "/*worker*");
  return std::ranges::any_of(locks, os::is_locked);
}

}  // namespace rota::client
