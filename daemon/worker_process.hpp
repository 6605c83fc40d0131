#pragma once

#include "actors/worker/detect.hpp"
#include "client/client.hpp"

namespace rota::daemon {

struct WorkerSetup {
  client::Destination instance;
  config::Declared declared;
  std::size_t emulated = 0;  ///< So many workers whose tasks only wait, in place of a real one.
  os::Fd lifeline;           ///< If there is one, the worker exits when it closes.
  os::Fd own_lock;  ///< If there is one, the worker exits when it finds that file, and so its
                    ///< folder, deleted.
};

/// Runs a worker in this process until it is dismissed or told to leave. Throws if it is refused.
void serve_as_worker(const WorkerSetup& setup);

}  // namespace rota::daemon
