// The two processes that `rota provision ssh` has on a host.
//
// The *attendant* lasts as long as one ssh connection. It starts the worker, or adopts the one that
// an earlier attendant has started, and passes orders and log lines between it and the head. The
// worker holds nothing of the connection, so a cut does not touch it or its tasks.
#pragma once

#include "config/options.hpp"

namespace rota::daemon::ssh {

/// Serves the head on standard input and output, until the connection or the worker ends.
void run_attendant();

/// Runs the worker that an attendant has started. When the worker ends, this removes the folder
/// that holds its access file.
void run_worker(const config::Options& options);

}  // namespace rota::daemon::ssh
