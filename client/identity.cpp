#include "client/identity.hpp"

#include <fcntl.h>

#include "os/files.hpp"

namespace rota::client {

bool Identity::is_unchanged() {
  const std::lock_guard lock{mutex_};
  if (destination_.access_file) {
    const auto key =
        transport::read_access(*destination_.access_file).value_or(transport::Access{}).server_key;
    if (server_key_.empty()) server_key_ = key;
    return key.empty() || key == server_key_;
  }
  const auto locks = os::Folder{destination_.folder}.locks();
  if (!locks_folder_) locks_folder_ = os::try_open(locks, O_PATH);
  return !locks_folder_ || os::leads_to(locks, locks_folder_);
}

}  // namespace rota::client
