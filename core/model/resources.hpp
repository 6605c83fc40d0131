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

/// CPUs and GPUs are counted in thousandths, so this is one whole CPU or GPU.
inline constexpr std::int64_t whole = 1000;

/// Holds what a worker has, or what a task takes on one worker.
struct Resources {
  std::int64_t cpus_milli = 0;
  std::int64_t mem_bytes = 0;
  std::int64_t gpus_milli = 0;
  std::int64_t disk_bytes = 0;
  std::vector<std::pair<std::string, std::int64_t>> named;  ///< These are sorted by name.

  std::int64_t count(std::string_view name) const;
  void set_count(std::string_view name, std::int64_t amount);
  /// Adds `other`, or takes it away when `sign` is -1.
  void add(const Resources& other, std::int64_t sign);
  bool covers(const Resources& need) const { return mem_bytes >= need.mem_bytes && suffices(need); }
  /// Does the same for only the named counts.
  bool covers_counts(const Resources& need) const;
  /// Says whether no amount is above 0.
  bool is_empty() const { return Resources{}.covers(*this); }
  /// Does the same as `covers`, but ignores negative memory if `need` has no memory.
  bool suffices(const Resources& need) const {
    return cpus_milli >= need.cpus_milli && (mem_bytes >= need.mem_bytes || need.mem_bytes == 0) &&
           gpus_milli >= need.gpus_milli && disk_bytes >= need.disk_bytes &&
           (need.named.empty() || covers_counts(need));
  }
  /// Returns these resources with the memory multiplied by `mem-overcommit`, which is in
  /// thousandths.
  Resources overcommitted(std::int64_t factor_milli) const;
  /// Says whether a worker could have these amounts, or a task could ask for them.
  bool is_sound() const;
  /// Returns one amount. `name` is `cpus`, `mem`, `gpus`, `disk`, or the name of a count.
  std::int64_t amount_of(std::string_view name) const;
  /// Returns the names of all the amounts of which `need` has more.
  std::vector<std::string> lacking(const Resources& need) const;
  /// Returns the sum, over the lacking amounts, of the fraction of `need` that is missing.
  double shortfall(const Resources& need) const;

  auto operator<=>(const Resources&) const = default;
  ROTA_FIELDS(cpus_milli, mem_bytes, gpus_milli, disk_bytes, named)
};

/// These two return the smaller, or the larger, of each amount.
Resources least_of(const Resources& one, const Resources& other);
Resources most_of(const Resources& one, const Resources& other);
/// Returns what is left of `all` once `part` is taken away. No amount goes below 0.
Resources without(Resources all, const Resources& part);

/// Holds all that a scheduler needs to know to place a task. Equal requests share one shape.
struct Request {
  Resources each{.cpus_milli = whole};  ///< The task takes this on each of `nodes` workers.
  std::uint32_t nodes = 1;
  Duration limit = endless;
  Duration grace = std::chrono::seconds{10};
  bool pin = false;
  SharedRules rules;
  /// If Rota guesses an amount, `each` has the least that will do, and the task gets its share of
  /// the worker as it starts.
  bool guess_mem = false;
  bool guess_disk = false;
  bool stages_files = false;  ///< This is set only in what the policy is told.
  /// A worker must have this much disk in all to hold the task's inputs. None of it is reserved.
  std::int64_t worker_disk_bytes = 0;

  /// Returns how long the task can hold its resources.
  Duration planned() const { return limit == endless ? endless : limit + grace; }

  /// Returns the last time at which the task can start on a worker that ends at `worker_ends`. A
  /// task without a limit can start for as long as the worker is there, and is requeued when the
  /// worker goes.
  TimePoint latest_start(TimePoint worker_ends) const {
    return worker_ends == never || limit == endless ? worker_ends : worker_ends - planned();
  }
  bool is_sound() const;
  /// Says whether a worker of that size could hold one node of the task. A worker whose disk is 0
  /// has whatever disk is free.
  bool suits(const Resources& capacity) const {
    return capacity.covers(each) &&
           (capacity.disk_bytes == 0 || capacity.disk_bytes >= worker_disk_bytes);
  }
  /// Returns the smallest worker with a known disk that suits the task.
  Resources least_worker() const { return most_of(each, {.disk_bytes = worker_disk_bytes}); }
  /// Says whether a child of this size could run that task.
  bool holds(const Request& task) const { return task.suits(each) && nodes >= task.nodes; }
  /// Returns how many such tasks a child of this size could run at once.
  std::int64_t slots_for(const Request& task) const;
  std::int64_t all_cpus_milli() const { return each.cpus_milli * nodes; }

  auto operator<=>(const Request&) const = default;
  ROTA_FIELDS(each, nodes, limit, grace, pin, rules, guess_mem, guess_disk, worker_disk_bytes,
              stages_files)
};

/// Lists cores or GPUs by their ordinals, which count from 0 on each worker.
using DeviceIds = std::vector<std::uint32_t>;

}  // namespace rota::inline model
