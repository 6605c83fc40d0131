// This part measures a spread array beside the same array on one flat instance.
#include "tests/bench/harness.hpp"

namespace rota::test {
namespace {

struct Comparison {
  std::vector<double> flat_s;
  std::vector<double> spread_s;

  void print(int tasks, int children) const {
    const auto [flat, spread] = std::pair{median_of(flat_s), median_of(spread_s)};
    fmt::print(
        "{} x /bin/true, in turn, median of {}: flat {:.2f} s, over {} children {:.2f} s: {:.2f} x "
        "the flat rate\n",
        tasks, rounds, flat, children, spread, flat / spread);
  }
};

/// Compares a tree with the flat instance. Both have one slot for each child.
Comparison compare(const Shell& shell, const Instance& flat, const std::string& policy,
                   int children, int tasks, const std::string& size = "--cpus 1") {
  const Instance root{shell, "root", fmt::format("--cpus {} {}", children, policy)};
  must(shell,
       fmt::format("for n in $(seq {1}); do {0} nest --name c$n {2} {3} && {0} --at /c$n run -- "
                   "true || exit; done",
                   root.command(), children, policy, size));
  const auto work = fmt::format(" --wait --array 1-{} -- /bin/true", tasks);
  Comparison times;
  for (int round = 0; round < rounds; ++round) {
    times.flat_s.push_back(seconds_for(shell, flat.command() + " submit" + work));
    times.spread_s.push_back(seconds_for(shell, root.command() + " submit --spread" + work));
  }
  times.print(tasks, children);
  return times;
}

/// Starts a chain of so many children, each within the last and each with that size.
void nest_chain(const Shell& shell, const Instance& root, int levels, const std::string& size) {
  must(shell, fmt::format("at=/; for n in $(seq {1}); do {0} --at $at nest --name c {2} || exit; "
                          "at=${{at%/}}/c; done; {0} --at $at run -- true",
                          root.command(), levels, size));
}

}  // namespace

void measure_depth() {
  constexpr int tasks = 5000;
  for (const std::string size : {"--cpus 2 --bind none", "--share cpus=2"}) {
    const Shell shell;
    const Instance shallow{shell, "shallow", "--cpus 2"};
    const Instance deep{shell, "deep", "--cpus 2"};
    nest_chain(shell, shallow, 1, size);
    nest_chain(shell, deep, 10, size);
    const auto work = fmt::format(" submit --spread --wait --array 1-{} -- /bin/true", tasks);
    std::vector<double> shallow_s;
    std::vector<double> deep_s;
    for (int round = 0; round < rounds; ++round) {
      shallow_s.push_back(seconds_for(shell, shallow.command() + work));
      deep_s.push_back(seconds_for(shell, deep.command() + work));
    }
    fmt::print(
        "{} x /bin/true, spread over children of {}, in turn, median of {}: one level {:.2f} s, "
        "ten levels {:.2f} s: {:.2f} x as long\n",
        tasks, size, rounds, median_of(shallow_s), median_of(deep_s),
        median_of(deep_s) / median_of(shallow_s));
    std::ignore = std::fflush(stdout);
  }
}

void measure_spread() {
  {
    constexpr int tasks = 800;
    constexpr int children = 8;
    fmt::print("With a plugin that sleeps 20 ms for each task that it places\n");
    const Shell shell;
    shell.write("presets.toml",
                "[presets.ponderous]\nplugin = '" TEST_BUILD_DIR "/ponderous.so'\n");
    const std::string policy = "--config presets.toml --preset ponderous";
    const Instance flat{shell, "flat", fmt::format("--cpus {} {}", children, policy)};
    must(shell, flat.command() + " submit --wait --array 1-200 -- true");
    const double predicted = number_after(
        "\"makespan_s\":",
        must(shell, fmt::format("{} overhead --json --predict --tasks {} --runtime 0 --fan-out {}",
                                flat.command(), tasks, children)));
    const double measured = median_of(compare(shell, flat, policy, children, tasks).spread_s);
    fmt::print("predicted beforehand, from 200 tasks on the flat instance: {:.2f} s, {:+.1f}%\n",
               predicted, 100 * (predicted / measured - 1));
  }
  for (const std::string size : {"--cpus 1", "--cpus 1 --bind none"}) {
    fmt::print("With easy, and children of {}\n", size);
    const Shell shell;
    compare(shell, Instance{shell, "flat", "--cpus 2"}, "--preset easy", 2, 10'000, size);
  }
}

}  // namespace rota::test
