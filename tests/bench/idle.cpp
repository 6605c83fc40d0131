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

void measure_idleness() {
  measure_idle_instance("");
  measure_idle_instance("--split");
}

}  // namespace rota::test
