// Sorts the tasks that did not complete by their cause.
#pragma once

#include "client/client.hpp"

namespace rota::client {

/// Holds tasks that have ended in the same way, and whose stderr says much the same.
struct FailureGroup {
  enum class Likeness : std::uint8_t {
    same,
    similar,  ///< The reasons differ in a detail, such as a file's name.
    mixed,    ///< Several small groups have been joined.
  };

  TaskRow example;
  std::vector<std::string> last_lines;  ///< The example's stderr ends so. They are safe to print.
  std::vector<JobRef> tasks;
  Likeness likeness = Likeness::same;
};

struct Failures {
  static constexpr std::size_t most_examined = 10'000;

  /// Failures come before cancellations, which they may have caused, and larger groups come first.
  std::vector<FailureGroup> groups;
  bool has_more = false;  ///< Only the first `most_examined` tasks are in the groups.
};

/// Groups those tasks of the listing that have ended without completing.
Failures group_failures(Client& client, const ListTasks& among);

}  // namespace rota::client
