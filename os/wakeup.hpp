#pragma once

#include <sys/eventfd.h>

#include "os/fd.hpp"

namespace rota::os {

/// Lets any thread wake the one that polls `descriptor`.
class Wakeup {
 public:
  Wakeup() : event_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
    if (!event_) throw_system_error("cannot make an eventfd");
  }

  /// The descriptor is readable from a `signal` until the next `clear`.
  int descriptor() const { return event_.get(); }
  void signal() const { eventfd_write(event_.get(), 1); }
  void clear() const {
    eventfd_t count = 0;
    eventfd_read(event_.get(), &count);
  }

 private:
  Fd event_;
};

}  // namespace rota::os
