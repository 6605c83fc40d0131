// This part measures what an idle instance costs.
#include <thread>

#include "os/files.hpp"
#include "tests/bench/harness.hpp"

namespace rota::test {
namespace {

/// Returns the CPU time of every thread of every process below this one.
double cpu_seconds_below() {
  double nanoseconds = 0;
  for (const pid_t process : living_descendants()) {
    for (const auto& thread :
         std::filesystem::directory_iterator{fmt::format("/proc/{}/task", process)}) {
      const auto counters = os::try_read_file(thread.path() / "schedstat");
      if (!counters) throw Error("this kernel does not give threads' CPU time in /proc");
      nanoseconds += std::stod(*counters);
    }
  }
  return nanoseconds / 1e9;
}

/// `child_size` has the options of each of the children.
void measure_idle_instance(const std::string& options, int children = 0,
                           const std::string& child_size = "") {
  constexpr std::chrono::seconds first_span{10};
  // This covers a whole round of the heartbeats of idle slices, and of the checks on children.
  const std::chrono::seconds next_span{children > 0 ? 60 : 10};
  const Shell shell;
  const Instance instance{shell, "idle",
                          fmt::format("--cpus {} {}", std::max(children, 1) + 1, options)};
  must(shell, instance.command() + " submit --wait --array 1-100 -- true");
  must(shell, fmt::format("for n in $(seq {1}); do {0} nest --name c$n {2} && {0} --at /c$n run -- "
                          "true || exit; done",
                          instance.command(), children, child_size));
  const auto percent_of_a_core = [](std::chrono::seconds span) {
    const double before = cpu_seconds_below();
    std::this_thread::sleep_for(span);
    return 100 * (cpu_seconds_below() - before) / static_cast<double>(span.count());
  };
  // The first span still has the work that follows the last tasks, such as ending their leases.
  const double at_first = percent_of_a_core(first_span);
  fmt::print(
      "An idle instance and worker{0}{1}: {2:.3f}% of a core over the first {4} s, and {3:.3f}% "
      "over the next {5} s\n",
      options.empty() && children == 0 ? "" : " with ",
      children == 0 ? options : fmt::format("{} children of {}", children, child_size), at_first,
      percent_of_a_core(next_span), first_span.count(), next_span.count());
}

}  // namespace

void measure_idleness() {
  measure_idle_instance("");
  measure_idle_instance("--split");
  measure_idle_instance("", 100, "--cpus 1");
  measure_idle_instance("", 100, "--share cpus=1");
}

}  // namespace rota::test
