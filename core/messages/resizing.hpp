// These messages change the size of a running child. The request of the child's job is what the
// child is to have, and the request of its attempt is what it holds. The parent takes more
// resources before it tells the child, and gives up resources only once the child has stopped using
// them.
#pragma once

#include <algorithm>

#include "core/model/attempt.hpp"
#include "core/model/job.hpp"
#include "core/model/worker_info.hpp"

namespace rota::inline messages {

/// A client sends this. The answer comes once any growth is granted and the new size is durable.
struct Resize {
  JobId child{};
  Resources each;
  std::uint32_t nodes = 1;
  ROTA_FIELDS(child, each, nodes)
};

/// The queue asks the resource actor to let the attempt hold this from now on. With fewer nodes,
/// the last parts are stopped, and each is dropped when it has ended.
struct ResizeAllocation {
  std::uint64_t number = 0;
  AttemptId attempt{};
  Resources each;
  std::uint32_t nodes = 1;
  Program program;  ///< New parts run this program.
  ROTA_FIELDS(number, attempt, each, nodes, program)
};

/// Answers `ResizeAllocation`. With the number 0, it says instead that an attempt has lost a part
/// or has other cores.
struct AllocationResized {
  std::uint64_t number = 0;
  Attempt attempt;
  std::string problem;  ///< If there is a problem, nothing has changed.
  ROTA_FIELDS(number, attempt, problem)
};

/// Says what a child's workers may use. A parent's queue sends it to the child's queue, which
/// passes it on to its resource actor. A worker without a slice gets no more tasks. In the answer,
/// `tasks` is 0 once all the running tasks fit.
struct SetSlices {
  std::uint64_t serial = 0;  ///< A child ignores a message that is older than its latest.
  /// This is the attempt of the child's job.
  std::uint32_t attempt = 0;
  Request size;
  std::vector<Slice> slices;
  /// The child's job holds these workers, including any that are draining. Any other worker is lost
  /// for good.
  std::vector<std::string> held;

  bool is_sound() const {
    return size.is_sound() && std::ranges::all_of(slices, &Resources::is_sound, &Slice::capacity);
  }
  ROTA_FIELDS(serial, attempt, size, slices, held)
};

}  // namespace rota::inline messages
