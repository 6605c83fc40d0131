// Names an instance, and finds the address at which it listens.
#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "os/folder.hpp"
#include "transport/link.hpp"
#include "transport/task_key.hpp"

namespace rota::client {

class Records;

/// A user names an instance by its folder or by an access file, and a descendant by a path as well.
struct Destination {
  Path folder;
  std::optional<Path> access_file;
  std::string at;  ///< The path of the descendant that is meant. It is empty for the instance.
  /// Inside a task, the access file is the worker's, and this gives the rights of a client.
  std::optional<transport::TaskKey> task_key;
  std::shared_ptr<Records> records;  ///< If this is set, it answers, and no instance is dialled.

  /// Names the instance in `$ROTA_DIR`, or else the one in this host's default folder. A task whose
  /// worker has joined by an access file reaches its own instance by that file.
  static Destination from_environment();
  /// Does the same as if `$ROTA_DIR` had that value.
  static Destination from_environment(const std::optional<std::string>& named);
  /// Names the instance that the file's key is for.
  static Destination of_access_file(const Path& file);

  /// Describes the destination in a message.
  std::string text() const;
  /// Returns the `--dir` or `--access` option that names the instance. It leaves out `at`.
  std::string option() const;
  /// Says whether the instance is known to have its folder and its processes on this machine.
  bool is_local() const;
  /// Names the instance at that path, which begins here unless it begins with a slash.
  Destination at_path(const std::string& path) const;
  /// Names the instance that is connected to, through which `at` is reached.
  Destination top() const;
  /// Names the child that runs as that job.
  Destination below(JobId child) const;
};

/// Returns a function that looks up the instance's address anew at each call, since a restart may
/// change it. The function returns nothing while the instance has no address.
std::function<std::optional<transport::Access>()> locator(const Destination& destination);

/// Throws unless an instance may be there, so that a command need not wait to find that out.
void check_reachable(const Destination& destination);
/// Throws an `Error` that says that the folder has no running instance, and how to start one.
[[noreturn]] void throw_not_running(const os::Folder& folder);

}  // namespace rota::client
