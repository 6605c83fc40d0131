#pragma once

#include <functional>

#include "cli/commands.hpp"
#include "cli/ranks/pmi.hpp"

namespace rota {

struct RankSetup {
  std::vector<std::string> command;
  RankLayout layout;
  std::uint32_t node = 0;
  AttemptId attempt{};
  std::optional<Destination> instance;  ///< Where the nodes meet, if there are several.
  Duration grace{};
  /// As under `srun`: signals are passed on, and a rank that uses no MPI may fail alone.
  bool is_a_step = false;
  /// Further `K=V` for a rank, by its number.
  std::function<std::vector<std::string>(std::uint32_t)> variables;
};

/// Runs one node's ranks to their end, and serves them PMI. Returns the exit status.
int run_ranks(const RankSetup& setup);

/// What a worker runs for a job with `--ranks`.
int ranks_command(const Invocation& call);

}  // namespace rota
