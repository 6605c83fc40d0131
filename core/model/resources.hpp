#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/model/fields.hpp"
#include "core/model/rules.hpp"
#include "core/model/time.hpp"

namespace rota::inline model {

/// One whole CPU or GPU, in thousandths.
inline constexpr std::int64_t whole = 1000;

/// What a worker has, or what a task takes on one worker.
struct Resources {
  std::int64_t cpus_milli = 0;
  std::int64_t mem_bytes = 0;
  std::int64_t gpus_milli = 0;
  std::int64_t disk_bytes = 0;
  std::vector<std::pair<std::string, std::int64_t>> named;  ///< Sorted by name.

  std::int64_t count(std::string_view name) const;
  void set_count(std::string_view name, std::int64_t amount);
  /// Adds `other`, or takes it away when `sign` is -1.
  void add(const Resources& other, std::int64_t sign);
  bool covers(const Resources& need) const;
  /// Like `covers`, but memory that is overdrawn does not matter if none is needed.
  bool suffices(const Resources& need) const;
  /// With the memory multiplied by `mem-overcommit`, which is in thousandths.
  Resources overcommitted(std::int64_t factor_milli) const;
  /// Whether a worker could have it, or a task ask for it.
  bool is_sound() const;
  /// `name` is `cpus`, `mem`, `gpus`, `disk`, or that of a count.
  std::int64_t amount_of(std::string_view name) const;
  /// The names of all that `need` has more of.
  std::vector<std::string> lacking(const Resources& need) const;
  /// The sum, over those, of the fraction of `need` that is missing.
  double shortfall(const Resources& need) const;

  auto operator<=>(const Resources&) const = default;
  ROTA_FIELDS(cpus_milli, mem_bytes, gpus_milli, disk_bytes, named)
};

/// The smaller, or the larger, of each amount.
Resources least_of(const Resources& one, const Resources& other);
Resources most_of(const Resources& one, const Resources& other);

/// All that a scheduler needs to know to place a task. Equal requests share one shape.
struct Request {
  Resources each{.cpus_milli = whole};  ///< On each of `nodes` workers.
  std::uint32_t nodes = 1;
  Duration limit = endless;
  Duration grace = std::chrono::seconds{10};
  bool pin = false;
  SharedRules rules;
  /// Then `each` has the least that will do, and the task gets its share of the worker as it
  /// starts.
  bool guess_mem = false;
  bool guess_disk = false;
  bool stages_files = false;  ///< Only the policy is told.
  /// For its inputs, a worker must have this much disk in all. None of it is reserved.
  std::int64_t worker_disk_bytes = 0;

  /// How long the task can hold its resources.
  Duration planned() const { return limit == endless ? endless : limit + grace; }

  /// The last time at which it can start on a worker that ends then. A task without a limit can
  /// start for as long as the worker is there, and is requeued when it goes.
  TimePoint latest_start(TimePoint worker_ends) const {
    return worker_ends == never || limit == endless ? worker_ends : worker_ends - planned();
  }
  bool is_sound() const;
  /// Whether a worker of that size could hold one node. A disk of 0 is whatever is free.
  bool suits(const Resources& capacity) const {
    return capacity.covers(each) &&
           (capacity.disk_bytes == 0 || capacity.disk_bytes >= worker_disk_bytes);
  }
  /// The smallest worker with a known disk that does.
  Resources least_worker() const { return most_of(each, {.disk_bytes = worker_disk_bytes}); }
  /// Whether a child of this size could run a task of that one.
  bool holds(const Request& task) const { return task.suits(each) && nodes >= task.nodes; }
  /// How many such tasks it could run at once.
  std::int64_t slots_for(const Request& task) const;
  std::int64_t all_cpus_milli() const { return each.cpus_milli * nodes; }

  auto operator<=>(const Request&) const = default;
  ROTA_FIELDS(each, nodes, limit, grace, pin, rules, guess_mem, guess_disk, worker_disk_bytes,
              stages_files)
};

/// Ordinals of cores or GPUs, from 0 on each worker.
using DeviceIds = std::vector<std::uint32_t>;

}  // namespace rota::inline model
