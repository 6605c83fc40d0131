// These messages change the size of a running child. The request of the child's job is what the
// child is to have, and the request of its attempt is what it holds. The parent takes more
// resources before it tells the child, and gives up resources only once the child has stopped using
// them.
#pragma once

#include <algorithm>

#include <map>
#include "core/model/attempt.hpp"
#include "core/model/job.hpp"
#include "core/model/worker_info.hpp"

namespace rota::inline messages {

/// A client sends this. The answer comes once any growth is granted and the new size is durable.
struct Resize {
  JobId child{};
  Resources each;
  std::uint32_t nodes = 1;
  std::optional<Elasticity> elasticity;  ///< An elastic child gets these terms, and no other size.

  std::optional<SharedRules> rules;  ///< These replace the rules by which the child gets workers.

  ROTA_FIELDS(child, each, nodes, elasticity, rules)
};

/// The queue asks the resource actor to let the attempt hold this from now on. With fewer nodes,
/// the last parts are stopped, and each is dropped when it has ended.
struct ResizeAllocation {
  std::uint64_t number = 0;
  AttemptId attempt{};
  Resources each;
  std::uint32_t nodes = 1;
  Program program;              ///< New parts run this program.
  bool guesses_memory = false;  ///< The child has stated no memory, so less than `each` will do.
  ROTA_FIELDS(number, attempt, each, nodes, program, guesses_memory)
};

/// Answers `ResizeAllocation`. With the number 0, it says instead that an attempt has lost a part
/// or has other cores.
struct AllocationResized {
  std::uint64_t number = 0;
  Attempt attempt;
  std::string problem;  ///< If there is a problem, nothing has changed.
  /// A child that has stated no memory could have had another worker with this much on each.
  std::int64_t mem_for_another_part = 0;

  ROTA_FIELDS(number, attempt, problem, mem_for_another_part)
};

/// Gives a child its size. A parent's queue sends it to the child's queue, whenever the child
/// connects and at each change. That queue passes it on to its resource actor. In the answer,
/// `tasks` is 0 once all the running tasks fit.
struct SetSlices {
  std::uint64_t serial = 0;  ///< A child ignores a message that is older than its latest.
  ChildSize size;
  /// This says what a fixed child may use of each lease. A worker without a slice gets no tasks.
  std::map<LeaseRef, Slice> slices;
  /// The parent counts on the child to run these portions. A child that restarts gives back any
  /// other that it finds in its journal.
  std::vector<AttemptId> portions;

  /// An elastic child could get any part of a worker with one of these capacities.
  std::vector<Resources> machines;

  bool is_sound() const {
    return size.request.is_sound() &&
           std::ranges::all_of(slices, [](const auto& entry) { return entry.second.is_sound(); });
  }

  ROTA_FIELDS(serial, size, slices, portions, machines)
};

}  // namespace rota::inline messages
