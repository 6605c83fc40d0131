// Finds what a failed task has said of its cause.
#pragma once

#include "client/client.hpp"

namespace rota::client {

struct Complaint {
  std::vector<std::string> lines;  ///< These few lines of its stderr are worth showing.
  /// This is what they say, without numbers and without the task's own values. Tasks that have
  /// failed for one cause have the same gist.
  std::string gist;
};

/// Returns a complaint for each of these ended tasks, which are of one job.
std::vector<Complaint> read_complaints(Client& client, std::span<const TaskRow> tasks);

}  // namespace rota::client
