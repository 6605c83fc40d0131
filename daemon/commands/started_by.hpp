// What a `rotad` process is given when another of Rota's processes starts it.
#pragma once

#include "config/options.hpp"

namespace rota::daemon {

/// A pipe or a socket to the parent process arrives on this descriptor. It closes when the parent
/// has gone.
inline constexpr int parent_descriptor = 3;
/// An instance's own worker inherits its lock on this descriptor.
inline constexpr int own_worker_lock_descriptor = 4;

/// Says who has started an instance or a worker. The hidden option `--child` gives it.
enum class StartedBy : std::uint8_t {
  user,        ///< The process runs in the foreground.
  rota_start,  ///< The process runs in the background, for an instance that lasts.
  rota_run,    ///< The process belongs to the private instance of one `rota run`.
  parent,      ///< The process is the scheduler of a child instance.
};

inline StartedBy started_by(const config::Options& options) {
  const auto child = options.get("child");
  if (!child) return StartedBy::user;
  if (child == "private") return StartedBy::rota_run;
  if (child == "nested") return StartedBy::parent;
  return StartedBy::rota_start;
}

}  // namespace rota::daemon
