#pragma once

#include <string>

#include "core/resource/allocations.hpp"
#include "core/resource/missing_parts.hpp"

namespace rota::resource {

/// The parent's side of resizing a child: it grows and shrinks the allocation of the child's job
/// while that runs. `Slices` is the child's side. Like a longer time limit, growth does not pass
/// through the policy. It takes what is free at that moment, or is refused.
/// Invariant: a request changes either all that it asks for or nothing, and the workers, the policy
/// and the queue all hear of each change.
class Resizer {
 public:
  Resizer(Sessions& sessions, Workers& workers, Allocations& allocations, News& news)
      : sessions_(sessions), workers_(workers), allocations_(allocations), news_(news) {}

  /// Answers the queue with `AllocationResized`. Parts that are no longer wanted are only told to
  /// stop here, and each is dropped when it has ended.
  void resize(const ResizeAllocation& request, TimePoint now);
  /// Lets the attempt go on without one of its parts.
  void drop_part(Allocation& allocation, std::size_t rank, TimePoint now);
  /// Tells the attempt's workers, the policy and the queue what it holds now. `request_number` is
  /// that of the queue's request, or 0 if the queue has not asked for the change.
  void publish(const Attempt& attempt, std::uint64_t request_number = 0);

  MissingParts& missing_parts() { return missing_parts_; }

 private:
  // These two plan a change on a copy of an attempt that is not booked. Each returns why the change
  // is impossible, or an empty text.
  std::string refit_parts(Attempt& attempt, const Resources& each) const;
  std::string add_parts(Attempt& attempt, std::uint32_t nodes) const;

  bool may_get_new_part(const Worker& worker, const Attempt& attempt) const;
  // These two are for a child that has its share of each worker's memory, and has stated none.
  /// Cuts the memory by which the attempt is to grow down to what is free.
  Resources with_memory_that_is_free(const Attempt& attempt, Resources each) const;
  /// Returns the largest share that any further worker could give, or 0.
  std::int64_t memory_for_another_part(const Attempt& attempt) const;
  void refuse(const ResizeAllocation& request, std::string problem, std::int64_t mem_bytes = 0);

  Sessions& sessions_;
  Workers& workers_;
  Allocations& allocations_;
  News& news_;
  MissingParts missing_parts_{workers_};
};

}  // namespace rota::resource
