// What the actors count, for the overhead model and the metrics. The counts add up, so each process
// sends only what is new.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <string>

#include "core/model/costs.hpp"
#include "core/model/time.hpp"

namespace rota::inline model {

/// Holds the time that ready tasks have waited beside free room: from when the scheduler knew of
/// both until it started them. Waiting that the policy has chosen is not counted.
struct Delays {
  Duration of_tasks{};  ///< This is the sum over the tasks.
  /// This is the time during which at least one task waited.
  Duration elapsed{};

  void add(const Delays& other, std::int64_t sign = 1) {
    of_tasks += sign * other.of_tasks;
    elapsed += sign * other.elapsed;
  }
  ROTA_FIELDS(of_tasks, elapsed)
};

/// Holds all that the overhead model needs.
struct Account {
  Costs costs;
  std::int64_t starts = 0;
  std::int64_t tasks = 0;  ///< This counts the attempts that ran and have ended.
  Duration compute{};
  /// This counts the tasks that computed next to nothing. They show how long a program takes to
  /// load and exit.
  std::int64_t light_tasks = 0;
  Duration start_up{};  ///< This is the run time of the light tasks.
  Duration start_up_cpu{};
  std::int64_t commits = 0;
  Duration commit_time{};
  Delays delays;

  void add(const Account& other, std::int64_t sign = 1) {
    costs.add(other.costs, sign);
    starts += sign * other.starts;
    tasks += sign * other.tasks;
    compute += sign * other.compute;
    light_tasks += sign * other.light_tasks;
    start_up += sign * other.start_up;
    start_up_cpu += sign * other.start_up_cpu;
    commits += sign * other.commits;
    commit_time += sign * other.commit_time;
    delays.add(other.delays, sign);
  }

  ROTA_FIELDS(costs, starts, tasks, compute, light_tasks, start_up, start_up_cpu, commits,
              commit_time, delays)
};

struct Histogram {
  /// There are two bounds for each power of ten, from 10 µs to a day.
  static constexpr auto bounds = [] {
    std::array<Duration, 21> all{};
    for (std::size_t nth = 0; nth < all.size(); ++nth)
      all[nth] = nth < 2 ? Duration{nth == 0 ? 10 : 30} : 10 * all[nth - 2];
    return all;
  }();

  /// Each bucket counts the lengths that are over the bound before it, and up to its own bound.
  Sums<bounds.size() + 1> counts{};
  Duration sum{};

  void observe(Duration length) {
    ++counts[static_cast<std::size_t>(std::ranges::lower_bound(bounds, length) - bounds.begin())];
    sum += length;
  }
  void add(const Histogram& other) {
    add_sums(counts, other.counts);
    sum += other.sum;
  }

  ROTA_FIELDS(counts, sum)
};

/// Sums the run time so far of the attempts that have yet to end.
struct RunningTime {
  TimePoint at{};
  std::int64_t attempts = 0;
  Duration so_far{};
  Duration before_epoch{};  ///< The attempts that this epoch has taken over had run for this long.

  Duration until(TimePoint now) const { return so_far + attempts * (now - at); }
  /// Adds an attempt that began at `start`, or removes it when `sign` is -1.
  void add(TimePoint start, TimePoint now, std::int64_t sign) {
    *this = {now, attempts + sign, until(now) + sign * (now - start), before_epoch};
  }

  ROTA_FIELDS(at, attempts, so_far, before_epoch)
};

enum class StartKind : std::uint8_t { in_order, backfill, successor };
inline constexpr std::array start_kind_names{"in_order", "backfill", "successor"};
/// A placement is either committed or refused. The refusals are in the order of `Refusal`.
inline constexpr std::array placement_result_names{"committed",     "not_ready", "stale",
                                                   "worker_closed", "no_room",   "after_refusal",
                                                   "taken_back",    "constraint"};

/// Names the amounts that workers count as they stage files.
enum class Moved : std::uint8_t {
  bytes_in,
  bytes_out,
  files_in,
  files_out,
  retries,
  failures,
  hits,
  hit_bytes,
  evictions
};

struct Traffic {
  Sums<raw(Moved::evictions) + 1> counts{};
  Histogram input_times;
  Histogram output_times;

  std::int64_t operator[](Moved what) const { return counts[raw(what)]; }
  void add(const Traffic& other) {
    add_sums(counts, other.counts);
    input_times.add(other.input_times);
    output_times.add(other.output_times);
  }

  ROTA_FIELDS(counts, input_times, output_times)
};

/// Holds a plugin's own figures, by name.
using Counters = std::map<std::string, double>;

struct Activity {
  Account account;
  Sums<start_kind_names.size()> starts{};
  Sums<placement_result_names.size()> placements{};
  std::int64_t examined = 0;  ///< This counts the jobs that passes have looked at.
  /// This counts the failed attempts among `account.tasks`.
  std::int64_t failures = 0;
  std::int64_t preemptions = 0;
  Histogram waits;
  Histogram passes;
  Histogram commits;
  // The next three members are states and not counts, so a later value replaces an earlier one.
  std::optional<RunningTime> running;
  std::optional<std::int64_t> reservations;
  std::optional<Counters> plugin_counters;
  std::optional<Traffic> traffic;  ///< It is unset while nothing is staged.

  Traffic& staging() { return traffic ? *traffic : traffic.emplace(); }

  void add(const Activity& later) {
    account.add(later.account);
    add_sums(starts, later.starts);
    add_sums(placements, later.placements);
    examined += later.examined;
    failures += later.failures;
    preemptions += later.preemptions;
    waits.add(later.waits);
    passes.add(later.passes);
    commits.add(later.commits);
    if (later.running) running = later.running;
    if (later.reservations) reservations = later.reservations;
    if (later.plugin_counters) plugin_counters = later.plugin_counters;
    if (later.traffic) staging().add(*later.traffic);
  }

  ROTA_FIELDS(account, starts, placements, examined, failures, waits, passes, commits, running,
              reservations, plugin_counters, traffic, preemptions)
};

}  // namespace rota::inline model
