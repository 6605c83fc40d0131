// This part runs a long sweep of short tasks with files, on large workers and on small ones.
#include <csignal>
#include <list>
#include <nlohmann/json.hpp>
#include <span>
#include <sstream>

#include "tests/bench/harness.hpp"

namespace rota::test {
namespace {

constexpr int staged_tasks = 8801;
constexpr int staging_rounds = 3;

struct StagedTask {
  double end_s = 0;
  double output_s = 0;
};

struct StagedRun {
  double makespan_s = 0;
  double failed_placements = 0;  ///< This is a share of all the placements.
  double fetched_bytes = 0;
  std::vector<StagedTask> tasks;  ///< These are in the order of their ends.

  std::span<const StagedTask> tenth(std::size_t nth) const {
    return std::span{tasks}.subspan((nth - 1) * tasks.size() / 10, tasks.size() / 10);
  }
  double rate_in(std::size_t nth) const {
    return 1 / (tenth(nth).back().end_s - tenth(nth).front().end_s);
  }
  double output_p99_s(std::size_t nth) const {
    std::vector<double> times;
    for (const auto& task : tenth(nth)) times.push_back(task.output_s);
    std::ranges::sort(times);
    return times[times.size() * 99 / 100];
  }
};

class StagingCluster {
 public:
  StagingCluster(int workers, int cpus)
      : instance_(shell_, "instance", "--no-worker --listen 127.0.0.1:0") {
    must(shell_, "head -c 256K /dev/urandom >shared");
    for (int nth = 1; nth <= workers; ++nth) {
      workers_.push_back(
          shell_.start(fmt::format("exec rota worker --access instance/access --name w{} --cpus {} "
                                   "--mem {}G --disk {}G --workdir work",
                                   nth, cpus, 2 * cpus, 10 * cpus)));
    }
    const auto have_joined = [&] {
      return number_after("\"workers\":", must(shell_, "rota status --json")) == workers;
    };
    if (!os::wait_until(have_joined, std::chrono::seconds{60}))
      throw Error("the workers did not join");
  }

  StagedRun sweep(int tasks, const std::string& options = "") {
    const auto start = os::awake_time();
    const auto id = must(
        shell_, fmt::format("rota submit --wait --array 1-{} {} --size proportional --stage-in "
                            "shared --stage-out result:out/{{index}} -- cp shared result",
                            tasks, options));
    StagedRun run{in_seconds(os::awake_time() - start)};
    std::istringstream lines{must(shell_, "rota show --json " + id)};
    for (std::string line; std::getline(lines, line);) {
      const auto task = nlohmann::json::parse(line);
      run.tasks.push_back({task["end"], task["transfers"]["output_s"]});
      run.fetched_bytes += task["transfers"]["fetched"].get<double>();
    }
    std::ranges::sort(run.tasks, {}, &StagedTask::end_s);
    const auto sum = [&](const char* filter) {
      return std::stod(
          must(shell_, fmt::format("rota metrics | awk '/^rota_placement_attempts_total/ && {} {{n "
                                   "+= $2}} END {{print n}}'",
                                   filter)));
    };
    run.failed_placements = sum("!/committed/") / sum("1");
    must(shell_,
         fmt::format("test $(ls out | wc -l) = {0} && cmp shared out/{0} && rm -r out && sync",
                     tasks));
    return run;
  }

  /// Stops the first worker while it sends one output and fetches one input, each far too large to
  /// end.
  void freeze_in_mid_transfer() {
    must(shell_, "truncate -s 1G large; rota submit --require name=w1 --stage-in large -- true");
    if (!os::wait_until([&] { return !must(shell_, "find work/*/cache -size +1M").empty(); },
                        std::chrono::seconds{60}))
      throw Error("the input did not begin to arrive");
    must(shell_, "rota submit --require name=w1 --stage-out x:stuck/x -- truncate -s 9G x");
    if (!os::wait_until([&] { return !shell_.run("find stuck -type f -size +1M").out.empty(); },
                        std::chrono::seconds{60}))
      throw Error("the output did not begin to arrive");
    workers_.front().signal(SIGSTOP);
  }
  void end_the_frozen() { workers_.front().signal(SIGKILL); }

 private:
  Shell shell_;
  std::list<os::Child> workers_;
  Instance instance_;
};

template <class Figure>
double median_over(const std::vector<StagedRun>& runs, Figure figure) {
  std::vector<double> values(runs.size());
  std::ranges::transform(runs, values.begin(), figure);
  return median_of(values);
}

void measure_frozen_worker() {
  constexpr int tasks = 2000;
  std::array<std::vector<StagedRun>, 2> runs;
  for (int round = 0; round < staging_rounds; ++round) {
    StagingCluster cluster{12, 16};
    runs[0].push_back(cluster.sweep(tasks, "--require name!=w1"));
    cluster.freeze_in_mid_transfer();
    runs[1].push_back(cluster.sweep(tasks, "--require name!=w1"));
    cluster.end_the_frozen();
  }
  const auto slowest = [](const StagedRun& run) {
    return std::ranges::max(run.tasks, {}, &StagedTask::output_s).output_s;
  };
  const auto usual = median_over(runs[0], &StagedRun::makespan_s);
  const auto frozen = median_over(runs[1], &StagedRun::makespan_s);
  fmt::print(
      "{} tasks on 11 other workers, beside one frozen in mid-transfer: {:.2f} s, {:.2f} x beside "
      "an idle one ({:.2f} s); slowest output {:.0f} ms and {:.0f} ms\n",
      tasks, frozen, frozen / usual, usual, 1e3 * median_over(runs[1], slowest),
      1e3 * median_over(runs[0], slowest));
}

}  // namespace

void measure_staging() {
  fmt::print(
      "{} tasks that copy a shared input of 256K to an output, over TCP, in turn, median of {}\n",
      staged_tasks, staging_rounds);
  constexpr std::array layouts{std::pair{12, 16}, std::pair{48, 4}};
  std::array<std::vector<StagedRun>, layouts.size()> runs;
  for (int round = 0; round < staging_rounds; ++round) {
    for (std::size_t nth = 0; nth < layouts.size(); ++nth)
      runs[nth].push_back(
          StagingCluster{layouts[nth].first, layouts[nth].second}.sweep(staged_tasks));
  }
  for (std::size_t nth = 0; nth < layouts.size(); ++nth) {
    const auto median = [&](auto figure) { return median_over(runs[nth], figure); };
    fmt::print(
        "{} workers of {} CPUs: {:.2f} s; {:.2f}% of placements failed; the input was sent {:.0f} "
        "times; the last tenth against the second: {:.2f} x the rate, "
        "{:.2f} x the 99th percentile of output time ({:.0f} ms)\n",
        layouts[nth].first, layouts[nth].second, median(&StagedRun::makespan_s),
        100 * median(&StagedRun::failed_placements),
        median(&StagedRun::fetched_bytes) / (256 << 10),
        median([](const StagedRun& run) { return run.rate_in(10) / run.rate_in(2); }),
        median([](const StagedRun& run) { return run.output_p99_s(10) / run.output_p99_s(2); }),
        1e3 * median([](const StagedRun& run) { return run.output_p99_s(2); }));
  }
  fmt::print(
      "the small workers take {:.2f} x the time of the large\n",
      median_over(runs[1], &StagedRun::makespan_s) / median_over(runs[0], &StagedRun::makespan_s));
  measure_frozen_worker();
}

}  // namespace rota::test
