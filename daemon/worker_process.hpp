// The worker's process, which wires the worker's machine to its instance and to its tasks.
#pragma once

#include "actors/worker/detect.hpp"
#include "client/client.hpp"

namespace rota::daemon {

struct WorkerSetup {
  client::Destination instance;
  config::Declared declared;
  /// If this is not 0, so many emulated workers run in place of a real one. Their tasks only wait.
  std::size_t emulated = 0;
  /// The worker of a private instance has this pipe, and exits when its other end closes.
  os::Fd lifeline;
  /// An instance's own worker has this lock file. It exits when it finds that the file, and so the
  /// instance's folder, has been deleted.
  os::Fd own_lock;
};

/// Parses and checks a worker's options, and makes the folder that `--workdir` names. Throws
/// `InputError`.
config::Declared prepare_worker(const config::Options& options);

/// Runs a worker in this process until it is dismissed or told to leave. Throws if the instance
/// refuses it.
void serve_as_worker(const WorkerSetup& setup);

}  // namespace rota::daemon
