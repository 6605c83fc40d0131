// The part of a task's environment that only its keeper can settle, just before the task starts.
#pragma once

#include <list>

#include "core/messages/launching.hpp"

namespace rota::keeper {

/// The null-terminated list that `exec` takes. It points into the `Spawn`, which must outlive it.
class TaskEnvironment {
 public:
  /// Adds the variables for the task's GPUs, and makes the temporary folders that it names. The
  /// keeper must already be in the task's folder.
  explicit TaskEnvironment(const Spawn& spawn);
  TaskEnvironment(const TaskEnvironment&) = delete;
  TaskEnvironment& operator=(const TaskEnvironment&) = delete;
  ~TaskEnvironment() = default;

  void set(std::string_view name, std::string_view value);
  char** list() { return list_.data(); }

 private:
  std::vector<char*>::iterator find(std::string_view name);
  /// A value from `--env` stays.
  void set_default(std::string_view name, std::string_view value);
  void name_gpus(const Spawn& spawn);
  void make_temporary_folders();

  std::vector<char*> list_;
  std::list<std::string> added_;
};

/// The null-terminated list of the words. It points into them.
std::vector<char*> pointers_into(const Words& words);

}  // namespace rota::keeper
