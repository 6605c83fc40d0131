#pragma once

#include <functional>

#include "cli/command_specs.hpp"
#include "daemon/mpi/pmi.hpp"

namespace rota::mpi {

struct RankSetup {
  std::vector<std::string> command;
  RankLayout layout;
  std::uint32_t node = 0;
  AttemptId attempt{};
  std::optional<client::Destination> instance;  ///< Where the nodes meet, if there are several.
  Duration grace{};
  bool passes_signals_on = false;
  bool ends_together = true;  ///< Otherwise a rank that uses no MPI may fail alone.
  bool labels_lines = false;
  /// Each rank gets a copy of the standard input. Only for one node.
  bool copies_input = false;
  /// The words that go before the command, if another program is to run it.
  std::vector<std::string> launcher;
  /// Further `K=V` for a rank, by its number.
  std::function<std::vector<std::string>(std::uint32_t)> variables;
  /// If it is set, it gives each rank's standard input. Otherwise the first has this process's.
  std::function<os::Fd(std::uint32_t)> input;
  /// If it is set, and gives a file, a stream of a rank goes there.
  std::function<os::Fd(std::uint32_t, Stream)> output;
};

/// Runs one node's ranks to their end, and serves them PMI. Returns the exit status.
int run_ranks(const RankSetup& setup);

/// What a worker runs for a job with `--ranks`.
int ranks_command(const cli::Invocation& call);

}  // namespace rota::mpi
