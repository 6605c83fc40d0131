// The options of `rota start` that describe the instance, and so last from one start to the next.
#pragma once

#include "config/options.hpp"
#include "os/folder.hpp"

namespace rota::daemon {

struct StartOptions {
  config::Options stored;  ///< For the next start.
  config::Options in_use;  ///< For this one. With `--no-worker` it lacks the worker's.
  config::Options kept;    ///< Those in use that were not given this time.
  bool worker_has_changed = false;
  bool forgets_listen = false;
};

/// Adds to the given options those of the last start that are neither given again nor forgotten.
/// Throws `InputError` for a `--forget` of something else.
StartOptions merge_with_kept(const config::Options& given, const os::Folder& folder);
void keep_options(const config::Options& stored, const os::Folder& folder);
/// `--cpus 16 --split`.
std::string options_text(const config::Options& options);

}  // namespace rota::daemon
