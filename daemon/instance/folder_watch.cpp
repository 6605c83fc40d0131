#include "daemon/instance/folder_watch.hpp"

#include <fcntl.h>

#include <cstdlib>

#include "os/files.hpp"
#include "os/system.hpp"

namespace rota::daemon {

// The watch uses a timer, because each user has few inotify instances and inotify misses the
// changes that other hosts make.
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
    check();
    on_tick_();
    return true;
  });
}

void FolderWatch::check() {
  if (os::is_deleted(locks_)) {
    log_("the instance's folder has been deleted");
    // An orderly stop would write in a folder that may now belong to another instance.
    std::_Exit(1);
  }
  std::error_code error;
  const bool lacks_socket =
      !exists(folder_.socket(), error) && !error && os::leads_to(folder_.locks(), locks_);
  // The first check that misses the socket does nothing, because the rest of the folder may be
  // about to go too.
  const bool lacked_socket_before = std::exchange(lacked_socket_, lacks_socket);
  if (lacks_socket && lacked_socket_before)
    router_.post(Role::process,
                 Quit{.status = Quit::restart, .message = "the socket has been deleted"});
}

}  // namespace rota::daemon
