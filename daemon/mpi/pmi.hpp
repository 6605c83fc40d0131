#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "core/messages/gathering.hpp"

#include "core/model/rank_layout.hpp"

namespace rota::mpi {

/// The server's side of PMI-1, the line protocol by which MPICH's ranks find each other, for the
/// ranks of one node. It does no I/O.
class PmiServer {
 public:
  struct Answer {
    std::string line;  ///< Empty for none, as while a barrier waits.
    std::optional<int> abort_status;
    std::string complaint;
  };
  static constexpr std::size_t longest_line = 4096;
  static constexpr std::string_view barrier_passed = "cmd=barrier_out\n";

  PmiServer(RankLayout layout, std::uint32_t node, std::string space);

  /// `local` counts this node's ranks from 0.
  Answer on_line(std::size_t local, std::string_view line);
  /// Whether all this node's ranks wait at a barrier.
  bool is_at_barrier() const;
  /// Every rank is then to be sent `barrier_passed`.
  void pass_barrier(RankValues from_all);
  const RankValues& own_values() const { return own_; }
  /// It has begun to use MPI, and not finished.
  bool is_needed(std::size_t local) const {
    return states_[local] == State::working || states_[local] == State::waiting;
  }
  bool has_joined(std::size_t local) const { return states_[local] != State::unheard; }
  bool has_waiters() const;

 private:
  enum class State : std::uint8_t { unheard, working, waiting, finished };

  RankLayout layout_;
  std::string space_;
  std::vector<State> states_;
  RankValues own_;
  RankValues known_;
};

}  // namespace rota::mpi
