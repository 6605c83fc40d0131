// Short tasks beside xargs, and the cost of doing nothing.
#include <thread>

#include "os/files.hpp"
#include "tests/bench/harness.hpp"

namespace rota::test {
namespace {

constexpr int rounds = 5;
constexpr int tasks = 5000;

struct Contender {
  std::string name;
  std::string script;
  std::vector<double> seconds = {};

  double median() const { return seconds[seconds.size() / 2]; }
};

/// The CPU time of every thread of every process below this one.
double cpu_seconds_below() {
  double nanoseconds = 0;
  for (const pid_t process : living_descendants()) {
    for (const auto& thread :
         std::filesystem::directory_iterator{fmt::format("/proc/{}/task", process)}) {
      const auto counters = try_read_file(thread.path() / "schedstat");
      if (!counters) throw Error("this kernel does not give threads' CPU time in /proc");
      nanoseconds += std::stod(*counters);
    }
  }
  return nanoseconds / 1e9;
}

void measure_idle_instance(const std::string& options) {
  constexpr std::chrono::seconds span{10};
  const Shell shell;
  const Instance instance{shell, "idle", "--cpus 2 " + options};
  must(shell, instance.command() + " submit --wait --array 1-100 -- true");
  const double before = cpu_seconds_below();
  std::this_thread::sleep_for(span);
  fmt::print("An idle instance and worker{}{}: {:.3f}% of a core over {} s\n",
             options.empty() ? "" : " with ", options,
             100 * (cpu_seconds_below() - before) / static_cast<double>(span.count()),
             span.count());
}

}  // namespace

void measure_throughput() {
  const Shell shell;
  must(shell,
       fmt::format(
           R"(seq {} >items; sed 's|.*|{{"command": ["/bin/true", "&"]}}|' items >jobs.jsonl)",
           tasks));
  const Instance plain{shell, "plain", "--cpus 2"};
  const Instance split{shell, "split", "--cpus 2 --split"};
  const std::string sweep = " --each-line items -- /bin/true {}";
  std::vector<Contender> contenders{
      {"xargs -n1 -P2", "xargs -n1 -P2 /bin/true <items"},
      {"rota submit --wait, a sweep", plain.command() + " submit --wait" + sweep},
      {"the same with --split", split.command() + " submit --wait" + sweep},
      {"rota submit --wait, separate jobs", plain.command() + " submit --wait --file jobs.jsonl"},
      {"rota run -j2, with its own start and stop", "rota run --private -j2" + sweep}};
  for (int round = 0; round < rounds; ++round) {
    for (auto& contender : contenders)
      contender.seconds.push_back(seconds_for(shell, contender.script));
  }
  fmt::print("{} x /bin/true on 2 slots, journal on, in turn, median of {}\n\n", tasks, rounds);
  fmt::print("{:<44}{:>9}{:>16}{:>10}\n", "", "tasks/s", "least-most", "x xargs");
  for (auto& contender : contenders) {
    std::ranges::sort(contender.seconds);
    fmt::print("{:<44}{:>9.0f}{:>16}{:>10.2f}\n", contender.name, tasks / contender.median(),
               fmt::format("{:.0f}-{:.0f}", tasks / contender.seconds.back(),
                           tasks / contender.seconds.front()),
               contenders[0].median() / contender.median());
  }
}

void measure_idleness() {
  measure_idle_instance("");
  measure_idle_instance("--split");
}

}  // namespace rota::test
