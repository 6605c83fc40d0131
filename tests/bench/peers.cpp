// These parts measure Rota beside a bare loop of `posix_spawn`, and beside whichever other
// schedulers are installed.
#include <optional>

#include "os/system.hpp"
#include "tests/bench/race.hpp"
#include "tests/support/slurm.hpp"

namespace rota::test {
namespace {

/// This script prints the seconds from its first submission to the last end, with the worker
/// already there.
constexpr const char* taskvine_manager = R"(
import subprocess, sys, time
import ndcctools.taskvine as vine
manager = vine.Manager(0)
worker = subprocess.Popen([sys.argv[1], "--cores=2", "--single-shot", "127.0.0.1", str(manager.port)], stdout=subprocess.DEVNULL)
def run(count):
    began = time.monotonic()
    for _ in range(count):
        manager.submit(vine.Task("/bin/true", cores=1))
    while not manager.empty():
        task = manager.wait(5)
        assert task is None or task.successful()
    return time.monotonic() - began
try:
    run(10)
    print(run(int(sys.argv[2])))
finally:
    worker.terminate()
    worker.wait()
)";

}  // namespace

void measure_throughput() {
  const Shell shell;
  must(shell,
       fmt::format(
           R"(seq {} >items; sed 's|.*|{{"command": ["/bin/true", "&"]}}|' items >jobs.jsonl)",
           many));
  const Instance plain{shell, "plain", "--cpus 2"};
  const Instance split{shell, "split", "--cpus 2 --split"};
  const std::string sweep = " --each-line items -- /bin/true {}";
  fmt::print("/bin/true on 2 slots, journal and accounting on\n");
  race({loop_in(shell),
        script_in(shell, "rota submit --wait, a sweep", many,
                  plain.command() + " submit --wait" + sweep),
        script_in(shell, "the same with --split", many, split.command() + " submit --wait" + sweep),
        script_in(shell, "rota submit --wait, separate jobs", many,
                  plain.command() + " submit --wait --file jobs.jsonl"),
        script_in(shell, "rota run -j2, with its own start and stop", many,
                  "rota run --private -j2" + sweep)});
}

void measure_peers() {
  const Shell shell;

  std::vector<Contender> others{script_in(shell, "xargs -n1 -P2", many,
                                          fmt::format("seq {} | xargs -n1 -P2 /bin/true", many))};
  if (can_run("GNU parallel", shell.run("parallel --version | grep -q GNU").status == 0, false))
    others.push_back(
        script_in(shell, "GNU parallel -j2", 1000, "seq 1000 | parallel -j2 /bin/true"));
  if (can_run("TaskVine", is_on_users_path(shell, "vine_worker"), true)) {
    shell.write("manager.py", taskvine_manager);
    others.push_back(
        {"TaskVine", 2000, [&] {
           return std::stod(must(
               shell,
               with_users_path() +
                   R"sh(worker=$(command -v vine_worker); "${worker%/*}/python3" manager.py "$worker" 2000)sh"));
         }});
  }
  std::optional<Slurm> slurm;
  if (can_run("Slurm", Slurm::is_installed(shell), true)) {
    slurm.emplace(shell, slots);
    others.push_back(script_in(
        shell, "Slurm, steps in one allocation", 100,
        slurm->with(
            "salloc -Q -n2 sh -c 'seq 100 | xargs -n1 -P2 srun -Q -n1 --overlap /bin/true'")));
  }
  const Instance instance{shell, "instance", "--cpus 2"};
  others.insert(others.begin(),
                {loop_in(shell), script_in(shell, "rota submit --wait", many,
                                           fmt::format("{} submit --wait --array 1-{} -- /bin/true",
                                                       instance.command(), many))});
  fmt::print("/bin/true on 2 slots, journal and accounting on\n");
  race(std::move(others));
}

void measure_emulated() {
  constexpr int tasks = 200'000;
  const Shell shell;
  const Emulated cluster{shell, "instance", 800, 19};
  fmt::print("Empty tasks on 800 emulated workers of 19 CPUs, journal and accounting on\n");
  race({loop_in(shell),
        script_in(shell, "rota submit --wait", tasks,
                  fmt::format("{} submit --wait --array 1-{} -- true", cluster.command(), tasks))});
}

void measure_latency() {
  constexpr int runs = 20;
  const Shell shell;
  std::optional<Slurm> slurm;
  if (can_run("Slurm", Slurm::is_installed(shell), true)) slurm.emplace(shell, slots);
  const Instance instance{shell, "instance", "--cpus 2"};
  // Each command finds its scheduler at rest, and the shell's own start is not timed.
  const auto milliseconds_for = [&](const std::string& command) {
    const auto script = fmt::format(
        R"(for n in $(seq {}); do sleep 0.1; began=$EPOCHREALTIME; {} </dev/null >/dev/null || exit; ended=$EPOCHREALTIME
((total += ${{ended/./}} - ${{began/./}})); done; echo $total)",
        runs, command);
    return std::stod(must(shell, slurm ? slurm->with(script) : script)) / 1e3 / runs;
  };
  std::vector<double> ours;
  std::vector<double> nested;
  std::vector<double> theirs;
  for (int round = 0; round < rounds; ++round) {
    ours.push_back(milliseconds_for(instance.command() + " run -- true"));
    theirs.push_back(milliseconds_for(slurm ? "srun true" : "/bin/true"));
    nested.push_back(milliseconds_for(instance.command() + " nest --name a --wait -- true"));
  }
  fmt::print("On an idle instance, in turn, median of {} means of {}\n", rounds, runs);
  for (const auto& [name, times] :
       {std::pair{"rota run -- true", ours}, {"rota nest --wait -- true", nested}}) {
    fmt::print("{}: {:.1f} ms, {:.2f} x {} ({:.1f} ms)\n", name, median_of(times),
               median_of(times) / median_of(theirs), slurm ? "srun true" : "/bin/true",
               median_of(theirs));
  }
}

}  // namespace rota::test
