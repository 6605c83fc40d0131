#pragma once

#include <list>

#include "tests/faults/cast.hpp"

namespace rota::test {

/// Stands in for the supervisors of the root's children: for each rank a worker, and for the first
/// a scheduler too, in the folder in which the root looks for its records.
class Nursery {
 public:
  Nursery(World& world, Dice& dice, faults::Ledger& ledger);

  bool obey(Address machine, const ToKeeper& order);
  void on_machine_killed(Address machine);
  /// A child that runs and has not been told to end, if there is one.
  std::optional<std::uint64_t> some_child();
  void restart(std::uint64_t instance);
  /// As when the keeper of its first rank is killed.
  void lose(std::uint64_t instance);

 private:
  struct Rank {
    Address machine;
    AttemptId attempt{};
    JobId job{};
    bool is_first = false;
    Spot worker;
    Keepers* keepers = nullptr;  ///< Null once the worker has gone.
    bool terminated = false;
    bool has_ended = false;
  };

  void begin(Address machine, AttemptId attempt, const Spawn& spawn);
  void terminate(Rank& rank, bool at_once);
  void on_quit(Spot spot);
  void end_worker(Rank& rank);
  void end(Rank& rank, Outcome outcome);
  Rank* first_of(std::uint64_t instance);

  World& world_;
  Dice& dice_;
  faults::Ledger& ledger_;
  std::map<AttemptId, std::uint64_t> instances_;
  std::set<std::uint64_t> ended_;
  std::list<Rank> ranks_;
};

}  // namespace rota::test
