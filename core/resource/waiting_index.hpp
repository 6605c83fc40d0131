#pragma once

#include <functional>
#include <map>
#include <set>
#include <vector>

#include "core/messages/leasing.hpp"

namespace rota::resource {

/// Groups the jobs that wait by their request, so that the first few groups can be found without
/// looking at every job. The groups are in the order of their first jobs, by priority and then id.
/// Invariant: every job that waits is here. One that no longer does is dropped when it is met.
class WaitingIndex {
 public:
  struct Key {
    std::int64_t negated_priority = 0;
    JobId job{};

    auto operator<=>(const Key&) const = default;
  };
  /// Returns how many tasks of that job wait, if it still has this key and request, or else 0.
  using CountTasks = std::function<std::int64_t(const Key&, const Request&)>;

  /// No count is larger than this, so the answer stays the same through most of a long sweep.
  static constexpr std::int64_t most_tasks = 4096;

  void add(const Key& key, const Request& request);
  void remove(const Key& key, const Request& request);
  std::vector<WaitingTasks> first_groups(std::size_t most_groups, const CountTasks& count_tasks);

 private:
  using Groups = std::map<Request, std::set<Key>>;
  using Place = std::pair<Key, const Request*>;
  struct ByKeyThenRequest {
    bool operator()(const Place& one, const Place& other) const {
      return one.first != other.first ? one.first < other.first : *one.second < *other.second;
    }
  };

  Groups groups_;
  std::set<Place, ByKeyThenRequest> order_;  ///< Each group is here under its first key.
};

}  // namespace rota::resource
