// These parts show whether questions, purges and scattered changes hold up other work.
#include "tests/bench/mixed.hpp"

namespace rota::test {
namespace {

/// Holds the seconds that each run of a command has taken.
struct Times {
  std::vector<double> sorted;

  double at(double share) const {
    return sorted.at(static_cast<std::size_t>(share * static_cast<double>(sorted.size() - 1)));
  }
};

/// Runs the command with short pauses, for as long as the shell's `condition` holds. The condition
/// can read the number of runs in `$runs`.
Times time_while(const Shell& shell, const std::string& condition, const std::string& command) {
  std::istringstream stamps{
      must(shell, fmt::format(R"(set -e; for ((runs = 0; ; ++runs)); do {} || break
      sleep 0.02; a=$EPOCHREALTIME; {} >/dev/null; echo $a $EPOCHREALTIME; done)",
                              condition, command))};
  Times times;
  for (double start = 0, end = 0; stamps >> start >> end;) times.sorted.push_back(end - start);
  if (times.sorted.empty()) throw Error("`" + command + "` never ran");
  std::ranges::sort(times.sorted);
  return times;
}

void print_slowdown(const Times& usual, const Times& disturbed) {
  for (const auto& [name, share] :
       {std::pair{"median", 0.5}, {"99th percentile", 0.99}, {"slowest", 1.0}}) {
    fmt::print(
        "  {:<16}{:>7.1f} ms, {:.2f} x the usual median ({:.1f} ms), {:.2f} x the usual {}\n", name,
        1e3 * disturbed.at(share), disturbed.at(share) / usual.at(0.5), 1e3 * usual.at(0.5),
        disturbed.at(share) / usual.at(share), name);
  }
}

constexpr const char* usual_runs = "((runs < 200))";

/// Fills an instance with 1,000,000 ended tasks by that command, and submits while they are purged.
void purge_beside_submissions(const char* name, const std::string& fill, const char* purge) {
  const Shell shell;
  const Instance instance{shell, "instance", "--no-worker"};
  const auto workers = shell.start("exec rota worker --emulate 20 --cpus 16");
  must(shell, fill + " >/dev/null");
  const auto* submit = "rota submit --hold -- true";
  const auto usual = time_while(shell, usual_runs, submit);
  const auto began = os::awake_time();
  auto purging =
      shell.start(fmt::format("rota purge {}; status=$?; touch purged; exit $status", purge));
  const auto disturbed = time_while(shell, "[[ ! -e purged ]]", submit);
  if (purging.wait() != 0 || status_field(shell, instance, "completed") != 0)
    throw Error("the purge failed: " + shell.read("background.log"));
  fmt::print("{} submissions during `rota purge {}` of {}, which took {:.1f} s\n",
             disturbed.sorted.size(), purge, name, in_seconds(os::awake_time() - began));
  print_slowdown(usual, disturbed);
}

/// Returns the median seconds of the work at a size and at ten times that size, in turn.
template <class Work>
void print_growth(const char* name, int size, Work seconds_at) {
  std::vector<double> small;
  std::vector<double> large;
  for (int round = 0; round < rounds; ++round) {
    small.push_back(seconds_at(size));
    large.push_back(seconds_at(10 * size));
  }
  fmt::print("{}, from {} to {}: {:.3f} s to {:.3f} s, {:.1f} x; in turn, median of {}\n", name,
             size, 10 * size, median_of(small), median_of(large),
             median_of(large) / median_of(small), rounds);
  std::ignore = std::fflush(stdout);
}

std::string cancel_every_other(int tasks) {
  return fmt::format("seq -f 1_%.0f 1 2 {} | xargs rota cancel", tasks);
}

}  // namespace

void measure_polling() {
  if (!has_mixed_scenario()) return;
  constexpr int workers = 5'000;
  constexpr int jobs = 60'000;
  const Shell shell;
  const Instance instance{shell, "instance", "--no-worker"};
  const auto cluster = start_mixed_workers(shell, instance, workers);
  const auto spare =
      shell.start("exec rota worker --name spare --emulate 1 --cpus 1 --taint urgent");
  await_workers(shell, instance, workers + 1);
  submit_mixed(shell, instance, jobs);
  await_full_workers(shell, instance);
  const auto* urgent =
      "rota submit --wait --priority 100 --tolerate urgent --require name=spare-1 -- true";
  const auto usual = time_while(shell, usual_runs, urgent);
  auto polling = shell.start(
      R"(set -e; PATH=$(rota slurm-path):$PATH; until [[ -e enough ]]; do squeue >listing; echo >>polls; done)");
  const auto began = os::awake_time();
  const auto disturbed = time_while(shell, "{ [[ ! -s polls ]] || ((runs < 200)); }", urgent);
  must(shell, "touch enough");
  if (polling.wait() != 0) throw Error("squeue failed: " + shell.read("background.log"));
  fmt::print(
      "An urgent job for an idle worker, while squeue polls {} jobs on {} workers (each poll takes "
      "{:.1f} s)\n",
      jobs, workers,
      in_seconds(os::awake_time() - began) / static_cast<double>(shell.read("polls").size()));
  print_slowdown(usual, disturbed);
}

void measure_why() {
  if (!has_mixed_scenario()) return;
  print_growth("rota why of unlike jobs on 50 workers", 2'000, [](int jobs) {
    const Shell shell;
    const Instance instance{shell, "instance", "--no-worker"};
    const auto workers = start_mixed_workers(shell, instance, 50);
    submit_mixed(shell, instance, jobs);
    await_full_workers(shell, instance);
    return seconds_for(shell, "rota why >/dev/null");
  });
}

void measure_purge() {
  purge_beside_submissions("one array",
                           fmt::format("rota submit --wait --array 1-{} -- true", million),
                           "--older-than 0s");
  purge_beside_submissions(
      "separate jobs",
      fmt::format("seq {} | sed 's/^/true /' | rota submit --wait --commands -", million), "--all");
}

void measure_scattered() {
  const auto cancel_in = [](bool has_dependant) {
    return [has_dependant](int tasks) {
      const Shell shell;
      const Instance instance{shell, "instance", "--no-worker"};
      must(shell, fmt::format("rota submit --array 1-{} -- true", tasks));
      if (has_dependant)
        must(shell, fmt::format("rota submit --array 1-{} --after-each 1 -- true", tasks));
      return seconds_for(shell, cancel_every_other(tasks));
    };
  };
  print_growth("Cancelling every other task of an array", 30'000, cancel_in(false));
  print_growth("The same with a sweep --after-each", 30'000, cancel_in(true));
  print_growth("Running the rest of both on 20 emulated workers", 30'000, [](int tasks) {
    const Shell shell;
    const Instance instance{shell, "instance", "--no-worker"};
    must(shell, fmt::format("rota submit --array 1-{0} -- true && rota submit --array 1-{0} "
                            "--after-each 1 -- true && {1}",
                            tasks, cancel_every_other(tasks)));
    const auto workers = shell.start("exec rota worker --emulate 20 --cpus 16");
    const auto seconds = seconds_for(shell, "rota wait 1 2 >/dev/null; (($? <= 1))");
    if (status_field(shell, instance, "completed") != tasks) throw Error("not every task has run");
    return seconds;
  });
}

}  // namespace rota::test
