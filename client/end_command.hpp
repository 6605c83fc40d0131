// Starts the command of `--on-end`.
#pragma once

#include "core/model/job.hpp"
#include "os/files.hpp"
#include "os/process.hpp"

namespace rota::client {

/// Whoever has started such a command kills its process group after this long.
inline constexpr Duration end_command_limit = std::chrono::minutes{10};

struct EndedJob {
  Path instance_folder;
  JobId id{};
  std::string name;
  State state = State::completed;
};

/// Runs the command in the submitter's folder and environment, with this process's stderr for both
/// of its streams.
os::Child start_end_command(const EndedJob& job, const JobOptions& options, const Words& inherited);

}  // namespace rota::client
