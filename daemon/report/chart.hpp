// What a report draws of one run, live or replayed.
#pragma once

#include <deque>
#include <map>
#include <unordered_map>

#include "core/messages/requests.hpp"
#include "core/model/activity.hpp"
#include "core/sim/replay.hpp"

namespace rota::daemon {

/// Times count from 1970 in a live run, and from 0 in a replay.
struct Chart {
  /// A browser holds this many with ease. The earliest go to make room.
  static constexpr std::size_t most_bars = 500'000;

  /// In the order of `FATES` in the page's script.
  enum class Fate : std::uint8_t { completed, running, failed, timeout, stopped };

  struct Worker {
    std::string name;
    std::int64_t cpus_milli = 0;  ///< 0 for one that has left; the page then takes its peak.
    std::int64_t gpus_milli = 0;
  };
  /// An attempt on one worker.
  struct Bar {
    std::string id;
    std::uint32_t name = 0;  ///< A place in `names`.
    std::uint32_t worker = 0;
    Duration start{};
    Duration end{};
    Duration wait{};
    std::int64_t cpus_milli = 0;
    std::int64_t gpus_milli = 0;
    Fate fate = Fate::completed;
    bool backfilled = false;
    Duration input_time{};   ///< From `start`.
    Duration output_time{};  ///< From `end`, when it held no CPU any more.
    std::int64_t fetched_bytes = 0;
    std::int64_t cached_bytes = 0;
    std::int64_t sent_bytes = 0;
  };

  std::string label;
  bool is_live = false;
  Duration from{};
  Duration to{};
  std::vector<Worker> workers;
  std::vector<std::string> names;
  std::deque<Bar> bars;
  std::map<Duration, std::int64_t> queue_changes;  ///< To the number of tasks that wait.
  std::size_t left_out = 0;                        ///< Bars.

  Account account;
  std::vector<std::string> overhead_notes;
};

Chart chart_of_replay(const sim::Workload& workload, const sim::Replayed& replayed,
                      const std::string& label);

/// Builds a chart from an instance's tasks.
class LiveChart {
 public:
  /// Leaves out what ended before `from`.
  LiveChart(const WorkerList& workers, TimePoint from, TimePoint now);
  void add(const TaskRow& task);
  Chart finish();

 private:
  std::uint32_t place_of_worker(const std::string& name);

  Chart chart_;
  std::unordered_map<std::string, std::uint32_t> workers_;
};

}  // namespace rota::daemon
