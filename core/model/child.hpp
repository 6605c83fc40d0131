// These types describe a child instance: how it is known, and how large it is.

#pragma once

#include <cstdint>
#include <memory>

#include <array>
#include <optional>
#include <string>
#include "core/model/ids.hpp"
#include "core/model/resources.hpp"

namespace rota::inline model {

/// Each instance of a tree has a number, by which workers and other instances address its actors.
enum class InstanceId : std::uint64_t {};
inline constexpr InstanceId root_instance{1};

/// Names one queue of a child's job.
struct ChildId {
  JobId job{};
  /// A child with a command has a new queue for each attempt, and this is that attempt's number.
  /// Any other child has one lasting queue, and this is 0.
  std::uint32_t run = 0;

  /// Returns the child's number, which every scheduler of its parent works out alike.
  InstanceId number_below(InstanceId parent) const;

  auto operator<=>(const ChildId&) const = default;
  ROTA_FIELDS(job, run)
};

/// Holds totals over any workers, of the three resources by which elastic children are compared.
struct Amounts {
  /// A limit has this amount of a resource that it does not limit.
  static constexpr std::int64_t no_limit = std::int64_t{1} << 60U;

  std::int64_t cpus_milli = 0;
  std::int64_t mem_bytes = 0;
  std::int64_t gpus_milli = 0;

  static Amounts of(const Resources& each, std::int64_t count = 1);
  static Amounts of(const Request& request) { return of(request.each, request.nodes); }

  void add(const Amounts& other, std::int64_t times = 1);
  bool covers(const Amounts& need) const;

  bool operator==(const Amounts&) const = default;
  ROTA_FIELDS(cpus_milli, mem_bytes, gpus_milli)
};
inline constexpr std::array amount_kinds{&Amounts::cpus_milli, &Amounts::mem_bytes,
                                         &Amounts::gpus_milli};

/// Returns a text such as `8 CPUs, 2 GPUs`. It leaves out the amounts that are 0 or unlimited.
std::string amounts_text(const Amounts& amounts);

/// Holds the terms on which an elastic child gets room.
struct Elasticity {
  Amounts share;  ///< The child is sure of this much.
  Amounts limit{Amounts::no_limit, Amounts::no_limit, Amounts::no_limit};
  std::int64_t weight_milli = whole;  ///< Borrowers divide idle room in proportion to this.
  /// Once a share has been wanted back for this long, the borrower's tasks are stopped.
  Duration reclaim_after = endless;

  bool is_valid() const;
  /// Returns a text such as `a share of 8 CPUs, a limit of 32 CPUs, weight 2`.
  std::string text() const;

  bool operator==(const Elasticity&) const = default;
  ROTA_FIELDS(share, limit, weight_milli, reclaim_after)
};

/// Says how large a child is, or may become.
struct ChildSize {
  /// A fixed child has `request.each` on each of `request.nodes` workers. If that has no memory,
  /// the child gets the share of each worker's memory that it has of the worker's CPUs.
  Request request;
  std::optional<Elasticity> elasticity;  ///< It is unset for a fixed child.

  /// Says whether the child could ever run the task, under that `mem-overcommit`.
  bool holds(const Request& task, std::int64_t overcommit_milli = whole) const;
  /// Returns a text such as `2 CPUs on each of 3 workers`, or `a limit of 32 CPUs`.
  std::string text() const;

  bool operator==(const ChildSize&) const = default;
  ROTA_FIELDS(request, elasticity)
};

/// Describes what a child has of one worker. The ids of the devices are the worker's own, so they
/// mean the same at every level of a tree.
struct Slice {
  Resources capacity;
  DeviceIds gpus;
  DeviceIds cores;  ///< The child may pin tasks to these.

  /// Adds `other`, or takes it away when `sign` is -1.
  void add(const Slice& other, std::int64_t sign);
  bool is_empty() const { return capacity.is_empty(); }
  /// Unlike a worker or a request, a slice may be empty.
  bool is_sound() const;

  bool operator==(const Slice&) const = default;
  ROTA_FIELDS(capacity, gpus, cores)
};

/// Says what an attempt is to a child instance.
enum class LeaseKind : std::uint8_t {
  none,
  /// The attempt is that of a fixed child's job, and each of its parts is a lease. It survives the
  /// loss of any part but the last.
  fixed,
  /// The same, but the first part also runs the child's command, and the attempt ends with that.
  fixed_with_command,
  /// The attempt is all that an elastic child has of one worker. The queue does not know of it.
  elastic,
};

/// Names a *lease*: the part of one of the parent's attempts that holds a slice of one worker.
struct LeaseRef {
  AttemptId attempt{};
  WorkerId worker{};  ///< The parent knows the worker by this id.

  auto operator<=>(const LeaseRef&) const = default;
  ROTA_FIELDS(attempt, worker)
};

}  // namespace rota::inline model
