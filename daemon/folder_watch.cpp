#include "daemon/folder_watch.hpp"

#include <fcntl.h>

#include <cstdlib>

#include "os/files.hpp"
#include "os/system.hpp"

namespace rota::daemon {

// A timer, because inotify has few instances for each user, and misses other hosts' changes.
FolderWatch::FolderWatch(transport::Router& router, const os::Folder& folder, actors::Log log,
                         std::function<void()> on_tick)
    : router_(router),
      folder_(folder),
      log_(std::move(log)),
      on_tick_(std::move(on_tick)),
      locks_(os::open_file(folder.locks(), O_PATH)),
      ticker_(os::make_ticker(std::chrono::seconds{1})) {
  router.watch(ticker_.get(), [this] {
    os::take_ticks(ticker_);
    look();
    on_tick_();
    return true;
  });
}

void FolderWatch::look() {
  if (os::is_deleted(locks_)) {
    log_("the instance's folder has been deleted");
    std::_Exit(1);  // An orderly stop would write in a folder that may now be another instance's.
  }
  std::error_code error;
  const bool lacks_socket =
      !exists(folder_.socket(), error) && !error && os::leads_to(folder_.locks(), locks_);
  // Not at the first look, when the rest of the folder may be about to go too.
  if (std::exchange(lacked_socket_, lacks_socket) && lacks_socket)
    router_.post(Role::process, Quit{Quit::restart, "the socket has been deleted"});
}

}  // namespace rota::daemon
