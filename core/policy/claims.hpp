#pragma once

#include <string_view>

#include "core/policy/worker_table.hpp"

namespace rota::policy {

/// Keeps the restrictions that a plugin sets for the rest of one pass. They stay in force until the
/// next pass begins, so that `rota why` can name them.
///
/// - A *claim* keeps what a job needs on a worker from jobs without a limit.
/// - A *fence* keeps every job off a worker.
///
/// Invariant: `restricted_` lists a worker once for each restriction that is in force on it.
class Claims {
 public:
  explicit Claims(WorkerTable& workers) : workers_(workers) {}

  /// Lifts all restrictions.
  void begin_pass();
  /// This must be called before the worker leaves the table.
  void forget(const WorkerView& worker);

  /// Claims what the shape needs on the workers that are closest to fitting it. Jobs without a
  /// limit are also kept from any place where an `--apart` would keep the shape off those workers.
  void claim(const Shape& shape, JobId job);
  /// Fences all the workers that could hold the shape. Returns whether any open worker is left.
  bool fence(Shape& shape, JobId job);
  void fence(const Slot& slot, JobId job);
  /// Records why the plugin starts no task of the shape, although one may fit.
  void withhold(Shape& shape, std::string reason) const {
    shape.withheld_in_pass = pass_;
    shape.withheld_reason = std::move(reason);
  }

  /// Does the same for every shape with at least that much memory and no reason of its own.
  void withhold_large(std::int64_t mem_bytes, std::string reason) {
    large_mem_bytes_ = mem_bytes;
    large_withheld_ = std::move(reason);
  }

  /// Returns when a job becomes too long for a worker that it has claimed or fenced.
  TimePoint next_change() const { return next_change_; }
  /// Returns an empty text if the plugin has not withheld the shape in this pass.
  std::string_view why_withheld(const Shape& shape) const {
    if (shape.withheld_in_pass == pass_) return shape.withheld_reason;
    return shape.request.each.mem_bytes >= large_mem_bytes_ ? large_withheld_ : std::string_view{};
  }
  bool is_claimed(const WorkerView& worker) const { return worker.claim.pass == pass_; }
  bool is_fenced(const WorkerView& worker) const { return worker.fence.pass == pass_; }
  /// Returns whether a task of the shape would take what a claim keeps on that worker.
  bool takes_claimed_room(const WorkerView& worker, const Shape& shape) const;
  /// Returns whether the restrictions let a task of the shape start on a worker that could hold it.
  bool allow(const WorkerView& worker, const Shape& shape) const {
    if (is_fenced(worker)) return false;
    if (shape.request.limit != endless) return true;
    if (is_claimed(worker) && takes_claimed_room(worker, shape)) return false;
    return tied_claims_.empty() || !repels_a_claimant(worker, *shape.request.rules);
  }

  void check_invariants() const;

 private:
  /// A job with ties needs more than room on its worker: the wrong neighbours must stay away too.
  struct TiedClaim {
    SharedRules rules;
    const WorkerView* worker = nullptr;
  };

  void impose(WorkerView& worker, Restriction& restriction, JobId job);
  void fence(WorkerView& worker, JobId job);
  void watch_end(const WorkerView& worker, const Request& request);
  /// Returns whether a task with these rules on this worker must be apart from a claiming job.
  bool repels_a_claimant(const WorkerView& worker, const Rules& rules) const;

  WorkerTable& workers_;
  std::uint64_t pass_ = 1;
  std::vector<const WorkerView*> restricted_;
  std::size_t fenced_workers_ = 0;
  std::vector<TiedClaim> tied_claims_;
  TimePoint next_change_ = never;
  std::int64_t large_mem_bytes_ = 0;
  std::string large_withheld_;
};

}  // namespace rota::policy
