// Changing the size of a child while it runs. Its job's request is what it is to have, and its
// attempt's is what it holds. The parent takes more before it tells the child, and gives up any
// only once the child has stopped using it.
#pragma once

#include <algorithm>

#include "core/model/attempt.hpp"
#include "core/model/job.hpp"
#include "core/model/worker_info.hpp"

namespace rota::inline messages {

/// From a client. Answered with `Done` once any growth is granted, and the new size is durable.
struct Resize {
  JobId child{};
  Resources each;
  std::uint32_t nodes = 1;
  ROTA_FIELDS(child, each, nodes)
};

/// From the queue to the resource actor: let the attempt hold this from now on. With fewer nodes,
/// the last parts are stopped, and each goes when it has ended.
struct ResizeAllocation {
  std::uint64_t number = 0;
  AttemptId attempt{};
  Resources each;
  std::uint32_t nodes = 1;
  Program program;  ///< For new parts.
  ROTA_FIELDS(number, attempt, each, nodes, program)
};

/// The answer, or with the number 0, news that an attempt has lost a part or has other cores.
struct AllocationResized {
  std::uint64_t number = 0;
  Attempt attempt;
  std::string problem;  ///< If there is one, nothing has changed.
  ROTA_FIELDS(number, attempt, problem)
};

/// From a parent's queue to a child's, and on to its resource actor: what its workers may use. One
/// without a slice gets no more tasks. Answered with `Done`, whose `tasks` is 0 once all fit.
struct SetSlices {
  std::uint64_t serial = 0;   ///< A child ignores one that is older than its latest.
  std::uint32_t attempt = 0;  ///< Of the child's job.
  Request size;
  std::vector<Slice> slices;
  /// The workers that its job holds, also those that are draining. Any other is lost for good.
  std::vector<std::string> held;

  bool is_sound() const {
    return size.is_sound() && std::ranges::all_of(slices, &Resources::is_sound, &Slice::capacity);
  }
  ROTA_FIELDS(serial, attempt, size, slices, held)
};

}  // namespace rota::inline messages
