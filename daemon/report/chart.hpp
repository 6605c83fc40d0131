// Collects what a report draws of one run, which is either live or replayed.
#pragma once

#include <deque>
#include <map>
#include <unordered_map>

#include "core/messages/requests.hpp"
#include "core/model/activity.hpp"
#include "core/sim/replay.hpp"

namespace rota::daemon {

/// Holds the bars and curves of one run. Its times count from 1970 in a live run, and from 0 in a
/// replay.
struct Chart {
  /// A browser holds this many bars with ease. Beyond that, the earliest bars are dropped.
  static constexpr std::size_t most_bars = 500'000;

  /// The order must match that of `FATES` in page.js.
  enum class Fate : std::uint8_t { completed, running, failed, timeout, stopped };

  struct Worker {
    std::string name;
    /// This is 0 for a worker that has left. The page then takes the most that it ever used.
    std::int64_t cpus_milli = 0;
    std::int64_t gpus_milli = 0;
    std::vector<std::uint32_t> gpus;
  };
  /// A bar shows one attempt on one worker.
  struct Bar {
    std::string id;
    std::uint32_t name = 0;  ///< This is an index into `names`.
    std::uint32_t worker = 0;
    Duration start{};
    Duration end{};
    Duration wait{};
    std::int64_t cpus_milli = 0;
    std::int64_t gpus_milli = 0;
    Fate fate = Fate::completed;
    bool backfilled = false;
    Duration input_time{};   ///< Staging in took this long, from `start`.
    Duration output_time{};  ///< Staging out took this long, from `end`, and held no CPU.
    std::int64_t fetched_bytes = 0;
    std::int64_t cached_bytes = 0;
    std::int64_t sent_bytes = 0;
  };

  /// Says that a bar has held one GPU of its worker, or a part of it.
  struct GpuUse {
    std::size_t bar = 0;  ///< This counts the bars that have been dropped too.
    std::uint32_t gpu = 0;
  };

  std::string label;
  bool is_live = false;
  Duration from{};
  Duration to{};
  std::vector<Worker> workers;
  std::vector<std::string> names;
  std::deque<Bar> bars;
  std::deque<GpuUse> gpu_uses;
  /// At each of these times, the number of waiting tasks changed by so much.
  std::map<Duration, std::int64_t> queue_changes;
  std::size_t left_out = 0;  ///< So many bars have been dropped.

  Account account;
  std::vector<std::string> overhead_notes;
};

Chart chart_of_replay(const sim::Workload& workload, const sim::Replayed& replayed,
                      const std::string& label);

/// Builds a chart from an instance's tasks.
class LiveChart {
 public:
  /// The chart leaves out the attempts that ended before `from`.
  LiveChart(const WorkerList& workers, WallTime from, WallTime now);
  void add(const TaskRow& task);
  /// Tasks that wait in an instance which is not running do not stretch the chart to the present.
  Chart finish(bool is_running);

 private:
  /// Returns the worker's index in the chart, and adds the worker if it is new.
  std::uint32_t place_of_worker(const std::string& name);

  Chart chart_;
  std::unordered_map<std::string, std::uint32_t> workers_;
};

}  // namespace rota::daemon
