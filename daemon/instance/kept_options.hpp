// The options of `rota start` that describe the instance, and that its folder therefore keeps from
// one start to the next.
#pragma once

#include "config/options.hpp"
#include "os/folder.hpp"

namespace rota::daemon {

struct StartOptions {
  config::Options stored;  ///< These options are stored for the next start.
  /// These options apply to this start. With `--no-worker`, the kept options of the worker do not.
  config::Options in_use;
  config::Options kept;  ///< These options apply although they were not given this time.
  /// The folder is a backup, whose original had these options. They now ask for any free port.
  config::Options original_ports;
  bool worker_has_changed = false;
  bool forgets_listen = false;
};

/// Adds to the given options those of the last start that are neither given again nor forgotten.
/// Throws `InputError` if `--forget` names an option that is never kept.
StartOptions merge_with_kept(const config::Options& given, const os::Folder& folder);
/// Stores the options durably for the next start.
void keep_options(const config::Options& stored, const os::Folder& folder);
/// Writes the options as a user would type them, such as `--cpus 16 --split`.
std::string options_text(const config::Options& options);

}  // namespace rota::daemon
