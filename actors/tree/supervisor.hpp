// The *supervisor* is the program of a child's job. On each node it runs a worker on the job's
// slice of a worker of the parent. On rank 0 it also runs the child's scheduler and any command,
// and hands the child's records to the parent at the end.
#pragma once

#include "actors/tree/records.hpp"
#include "core/model/settings.hpp"

namespace rota::actors {

struct SupervisorSetup {
  ChildInfo child_info;
  Choice choice;
  std::uint32_t rank = 0;
  std::vector<std::string> worker_options;
  std::vector<std::string> command;  ///< This is empty for a child that runs until it is stopped.
  Duration ends = endless;           ///< The parent's worker leaves at this `awake_time`.
  Path workdir;  ///< The child's folder goes here if the parent's folder cannot be reached.
};

/// Each of these returns the job's exit status.
int supervise_first_rank(const SupervisorSetup& setup);
int supervise_other_rank(const SupervisorSetup& setup);

}  // namespace rota::actors
