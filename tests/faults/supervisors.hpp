#pragma once

#include <list>

#include "tests/faults/stand_ins.hpp"

namespace rota::test {

/// Stands in for the supervisors of the root's children. Each rank of a child's job gets a worker.
/// The first rank also gets the child's scheduler, in the folder where the root looks for its
/// records.
class Supervisors {
 public:
  Supervisors(World& world, Dice& dice, faults::Observations& observed);

  /// Returns whether the order is for a supervisor, in which case it has been handled.
  bool on_order(Address machine, const ToKeeper& order);
  void on_machine_killed(Address machine);
  /// Returns a random child that runs and has not been told to end, if there is one.
  std::optional<std::uint64_t> some_child();
  void restart(std::uint64_t instance);
  /// Ends the child as if the keeper of its first rank had been killed.
  void lose(std::uint64_t instance);

 private:
  struct Rank {
    Address machine;
    AttemptId attempt{};
    JobId job{};
    bool is_first = false;
    NodeAddress worker;
    Keepers* keepers = nullptr;  ///< It is null once the worker has gone.
    bool terminated = false;
    bool has_ended = false;
  };

  void begin(Address machine, AttemptId attempt, const Spawn& spawn);
  void terminate(Rank& rank, bool at_once);
  void on_quit(NodeAddress node_address);
  void end_worker(Rank& rank);
  void end(Rank& rank, Outcome outcome);
  Rank* first_of(std::uint64_t instance);

  World& world_;
  Dice& dice_;
  faults::Observations& observed_;
  std::map<AttemptId, std::uint64_t> instances_;
  std::set<std::uint64_t> ended_;
  std::list<Rank> ranks_;
};

}  // namespace rota::test
