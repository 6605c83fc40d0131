#pragma once

#include <list>

#include "core/messages/launching.hpp"

namespace rota::keeper {

/// Builds the null-terminated list of variables that `exec` takes. It adds those that only the
/// keeper can settle, just before the task starts. The list points into the `Spawn`, which must
/// outlive it.
class TaskEnvironment {
 public:
  /// Adds the variables for the task's GPUs, and makes the temporary folders that it names. The
  /// keeper must already be in the task's folder. `gpus` lists them as the task's runtime will
  /// know them.
  TaskEnvironment(const Spawn& spawn, std::string_view gpus);
  TaskEnvironment(const TaskEnvironment&) = delete;
  TaskEnvironment& operator=(const TaskEnvironment&) = delete;
  ~TaskEnvironment() = default;

  void set(std::string_view name, std::string_view value);
  /// Sets the variable unless it has a value, such as one from `--env`.
  void set_default(std::string_view name, std::string_view value);
  /// Gives `name` the value of `original`, if that is set.
  void copy(std::string_view original, std::string_view name);
  char** list() { return list_.data(); }

 private:
  /// Returns the variable's place, or the place of the final null if it is missing.
  std::vector<char*>::iterator find(std::string_view name);
  void name_gpus(const Spawn& spawn, std::string_view gpus);
  void make_temporary_folders();

  std::vector<char*> list_;
  std::list<std::string> added_;
};

/// Returns a null-terminated list of pointers into the words.
std::vector<char*> pointers_into(const Words& words);

}  // namespace rota::keeper
