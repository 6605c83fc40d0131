// These messages go between the resource actors of a parent and its child.
//
// Each of the two says how things stand, and not what has changed, so the latest message replaces
// all earlier ones. Room itself changes hands on the worker: see `Orders` and `Report`.

#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include <string>
#include "core/model/child.hpp"
#include "core/model/time.hpp"

namespace rota::inline messages {

/// A request for a lease is a job to the parent's policy. Its id has this bit, a counter, and in
/// its low bits the id of the child's own job.
inline constexpr std::uint64_t lease_request_bit = std::uint64_t{1} << 62U;
inline constexpr unsigned child_job_bits = 36;

constexpr bool is_lease_request(JobId job) { return (raw(job) & lease_request_bit) != 0; }
constexpr JobId lease_request_id(JobId child, std::uint64_t counter) {
  return JobId{lease_request_bit | ((counter << child_job_bits) % lease_request_bit) | raw(child)};
}
/// Returns the child's job for a request for a lease, and any other job as it is.
constexpr JobId job_behind(JobId job) {
  return is_lease_request(job) ? JobId{raw(job) % (std::uint64_t{1} << child_job_bits)} : job;
}

/// Says why a child does not get more room from its parent.
enum class ParentWait : std::uint8_t {
  none,
  not_started,     ///< The child's job is not running.
  limit,           ///< The child has reached its limit.
  share_is_lent,   ///< The child is owed its share, which comes back as other tasks end.
  no_idle_room,    ///< The child would have to borrow, and no room is idle.
  no_worker_fits,  ///< None of the parent's workers could hold the child's first task.
  grandparent,     ///< The parent is elastic too, and is waiting for room itself.
};

/// The parent reclaims a part of a lease, so the child must stop tasks until it needs no more than
/// `most`.
struct LeaseCap {
  Resources most;
  bool spares_firm_tasks = false;  ///< Only preemptible tasks are to be stopped.

  /// Makes this as strict as both.
  void tighten(const LeaseCap& other) {
    *this = {least_of(most, other.most), spares_firm_tasks && other.spares_firm_tasks};
  }
  bool operator==(const LeaseCap&) const = default;
  ROTA_FIELDS(most, spares_firm_tasks)
};

/// Describes one lease to the child that holds it.
struct LeaseState {
  LeaseRef lease;
  bool is_open = false;  ///< The child may start tasks on the lease.
  bool is_drained = false;
  bool is_unreachable = false;
  std::string drain_reason;
  Duration time_left = endless;
  std::optional<LeaseCap> cap;

  bool operator==(const LeaseState&) const = default;
  ROTA_FIELDS(lease, is_open, is_drained, is_unreachable, drain_reason, time_left, cap)
};

/// The parent sends this, until the child has confirmed it.
struct LeaseTerms {
  std::uint64_t serial = 0;
  /// This is unset if the child has confirmed the present list.
  std::optional<std::vector<LeaseState>> leases;
  /// The parent has heard from all its workers, so a lease that is not in the list has ended.
  bool is_complete = false;
  /// Somebody else is owed room, so the child must give back whatever one of its tasks frees.
  bool must_yield = false;
  ParentWait wait = ParentWait::none;

  ROTA_FIELDS(serial, leases, is_complete, must_yield, wait)
};

/// Counts the tasks with one request that wait for room in a child.
struct WaitingTasks {
  Request request;
  std::int64_t count = 0;

  bool operator==(const WaitingTasks&) const = default;
  ROTA_FIELDS(request, count)
};

/// A child sends this. A fixed child only confirms the terms.
struct LeaseNeed {
  std::uint64_t terms_seen = 0;  ///< The child and all its descendants have applied these terms.
  /// The child's tasks and its own children have this much of its leases. The rest is on its way
  /// to the first of the waiting tasks, or back to the parent.
  Amounts used;
  std::vector<WaitingTasks> waiting;  ///< These are the first in the child's order.
  /// For each lease that has had a preemptible task, this is what the other tasks hold of it.
  std::map<AttemptId, Resources> firm;

  bool operator==(const LeaseNeed&) const = default;
  ROTA_FIELDS(terms_seen, used, waiting, firm)
};

}  // namespace rota::inline messages
