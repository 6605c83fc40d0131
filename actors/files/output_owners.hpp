#pragma once

#include <list>
#include <unordered_map>

#include "actors/files/contents.hpp"

namespace rota::actors {

/// Removes the entries of a folder that have not been changed for that long.
void remove_older_than(const Path& folder, Duration age);

/// Remembers which task of a group has put each output in place, so that no other task of the group
/// replaces it. Each group has a file of claims, which outlasts restarts and is removed a month
/// after its last claim. Only one thread at a time may use it.
class OutputOwners {
 public:
  explicit OutputOwners(Path folder) : folder_(std::move(folder)) {}

  /// Returns whether something is at that path that another task of the writer's group put there.
  bool is_owned_by_another_task(const Path& target, const FileWriter& writer);
  /// Records the writer as the owner of the paths. If it throws, the outputs must not be put in
  /// place.
  void claim(const std::vector<Path>& targets, const FileWriter& writer);

 private:
  struct Claim {
    std::uint64_t path_key = 0;
    std::uint64_t task_key = 0;
  };
  struct Group {
    std::uint64_t id = 0;
    std::unordered_map<std::uint64_t, std::uint64_t> task_by_path;
  };

  Path file_of(std::uint64_t group) const;
  const Group& load(std::uint64_t group);

  Path folder_;
  std::list<Group> loaded_;  ///< It holds a few groups, the most recently used first.
  std::optional<Duration> last_cleaned_;
};

}  // namespace rota::actors
