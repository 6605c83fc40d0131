// Runs the MPI ranks of one node, for `--ranks` and for `srun`.
#pragma once

#include <functional>

#include "client/client.hpp"
#include "daemon/mpi/pmi.hpp"

namespace rota::mpi {

struct RankSetup {
  std::vector<std::string> command;
  RankLayout layout;
  std::uint32_t node = 0;
  AttemptId attempt{};
  /// If there are several nodes, they meet through this instance.
  std::optional<client::Destination> instance;
  Duration grace{};
  bool passes_signals_on = false;
  bool ends_together = true;  ///< If this is false, a rank that uses no MPI may fail alone.
  bool labels_lines = false;
  /// If this is true, each rank gets a copy of the standard input. That works only on one node.
  bool copies_input = false;
  /// These words go before the command, if another program is to run it.
  std::vector<std::string> launcher;
  /// This gives further `K=V` variables for a rank, by its number.
  std::function<std::vector<std::string>(std::uint32_t)> variables;
  /// If this is set, it gives each rank's standard input. Otherwise rank 0 gets this process's.
  std::function<os::Fd(std::uint32_t)> input;
  /// If this is set and returns a file, that stream of that rank goes to the file.
  std::function<os::Fd(std::uint32_t, Stream)> output;
};

/// Runs one node's ranks to their end, and serves them PMI. Returns the exit status.
int run_ranks(const RankSetup& setup);

}  // namespace rota::mpi
