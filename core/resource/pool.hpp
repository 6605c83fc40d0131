#pragma once

#include <map>
#include <vector>

#include "core/resource/allocations.hpp"
#include "core/resource/workers.hpp"

namespace rota::resource {

/// Sums up the open workers, for the `Lender`.
/// Invariant: what it keeps is worked out again only when some worker has changed.
class Pool {
 public:
  Pool(const Workers& workers, const Allocations& allocations)
      : workers_(workers), allocations_(allocations) {}

  /// Catches up with the workers. The other functions answer as of the last call.
  void refresh();
  const Amounts& capacity() const { return capacity_; }
  Amounts free() const;
  /// Returns what the fixed children without a time limit hold of the open workers.
  Amounts lasting() const;
  /// Says whether the worker could hold one node of the request if only the fixed children that
  /// have no time limit were there.
  bool could_hold(const Worker& worker, const Request& request) const;
  /// Says whether enough workers could.
  bool is_feasible(const Request& request);

 private:
  const Workers& workers_;
  const Allocations& allocations_;

  std::uint64_t revision_ = 0;
  Amounts capacity_;
  std::vector<WorkerId> closed_;
  std::map<WorkerId, Resources> lasting_;  ///< Those children hold this much.
  std::map<Request, bool> known_feasible_;
};

}  // namespace rota::resource
