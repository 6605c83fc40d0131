// These parts measure Rota beside a bare loop of `posix_spawn`, and beside whichever other
// schedulers are installed.
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <optional>

#include "os/system.hpp"
#include "tests/bench/harness.hpp"
#include "tests/support/slurm.hpp"

namespace rota::test {
namespace {

constexpr int slots = 2;
constexpr int many = 10'000;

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

struct Contender {
  std::string name;
  int tasks = 0;
  std::function<double()> run;  ///< Returns its seconds.
  std::vector<double> rates = {};
};

/// Times a bare loop of `posix_spawn`. Its tasks get the same environment as those of the
/// schedulers.
double spawn_loop(const std::vector<std::string>& environment) {
  const auto variables = os::c_strings(environment);
  const std::vector<std::string> command{"/bin/true"};
  const auto arguments = os::c_strings(command);
  const auto began = os::awake_time();
  std::vector<pid_t> running;
  for (int started = 0; started < many || !running.empty();) {
    if (started < many && running.size() < slots) {
      if (posix_spawn(&running.emplace_back(), arguments[0], nullptr, nullptr, arguments.data(),
                      variables.data()) != 0)
        throw Error("cannot start /bin/true");
      ++started;
    } else {
      std::erase(running, wait(nullptr));
    }
  }
  return in_seconds(os::awake_time() - began);
}

Contender loop_in(const Shell& shell) {
  return {"posix_spawn loop", many, [&shell] { return spawn_loop(shell.environment()); }};
}

Contender script_in(const Shell& shell, std::string name, int tasks, const std::string& script) {
  return {std::move(name), tasks, [&shell, script] { return seconds_for(shell, script); }};
}

/// Times the contenders in turn. The first is the baseline.
void race(std::vector<Contender> contenders) {
  for (int round = 0; round < rounds; ++round) {
    for (auto& contender : contenders) contender.rates.push_back(contender.tasks / contender.run());
  }
  fmt::print("{:<44}{:>8}{:>9}{:>16}{:>8}\n", "In turn, median of 5", "tasks", "tasks/s",
             "least-most", "x loop");
  for (const auto& [name, tasks, run, rates] : contenders) {
    fmt::print("{:<44}{:>8}{:>9.0f}{:>16}{:>8.3f}\n", name, tasks, median_of(rates),
               fmt::format("{:.0f}-{:.0f}", std::ranges::min(rates), std::ranges::max(rates)),
               median_of(rates) / median_of(contenders[0].rates));
  }
}

/// Says whether the peer can run here, and prints the reason if it cannot.
bool can_run(const char* peer, bool is_installed, bool listens) {
  static const bool is_private = enter_private_network();
  if (is_installed && (is_private || !listens)) return true;
  fmt::print("({} is left out: {})\n", peer,
             is_installed ? "only root can give it a network of its own" : "it is not installed");
  return false;
}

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
  // The shell's PATH is bare, and TaskVine is usually in a conda environment.
  const auto users_path = "PATH=$PATH:" + os::environment_variable("PATH").value_or("") + "; ";
  const auto has = [&](const std::string& program) {
    return shell.run(users_path + "type " + program).status == 0;
  };
  std::vector<Contender> others{script_in(shell, "xargs -n1 -P2", many,
                                          fmt::format("seq {} | xargs -n1 -P2 /bin/true", many))};
  if (can_run("GNU parallel", shell.run("parallel --version | grep -q GNU").status == 0, false))
    others.push_back(
        script_in(shell, "GNU parallel -j2", 1000, "seq 1000 | parallel -j2 /bin/true"));
  if (can_run("TaskVine", has("vine_worker"), true)) {
    shell.write("manager.py", taskvine_manager);
    others.push_back(
        {"TaskVine", 2000, [&] {
           return std::stod(must(
               shell,
               users_path +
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
