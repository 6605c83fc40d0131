// This part measures Rota beside HyperQueue, if `hq` is on the PATH.
#include <deque>

#include "tests/bench/race.hpp"

namespace rota::test {
namespace {

/// HyperQueue's run is cut off after this long.
constexpr int patience_s = 120;
constexpr int timed_out = 124;

/// HyperQueue is fastest without encryption, reports of usage, and files for the tasks' output.
constexpr const char* server_options =
    "--host 127.0.0.1 --journal hq.journal --disable-client-authentication-and-encryption "
    "--disable-worker-authentication-and-encryption";
constexpr const char* worker_options = "--detect-resources none --overview-interval 0s";
constexpr const char* no_output = "--stdout none --stderr none";

struct Workers {
  int count = 1;
  int cpus = slots;
  bool run_nothing = false;
};

/// Runs a server of HyperQueue and its workers for as long as the object lives.
class HyperQueue {
 public:
  HyperQueue(const Shell& shell, const Workers& workers)
      : shell_(shell),
        program_(must(shell, with_users_path() + "printf %q \"$(command -v " +
                                 (workers.run_nothing ? "hq-zero-worker" : "hq") + ")\"") +
                 " --server-dir hq") {
    processes_.push_back(
        shell.start(fmt::format("exec {} server start {}", program_, server_options)));
    await("server info");
    for (int nth = 0; nth < workers.count; ++nth) {
      processes_.push_back(
          shell.start(fmt::format("exec {} worker start {} --cpus {} --resource 'mem=sum(4096)'",
                                  program_, worker_options, workers.cpus)));
    }
    await(fmt::format("worker list | grep -c RUNNING | grep -qx {}", workers.count));
  }

  /// Returns the seconds that the commands take, in which `hq` stands for the program. Returns
  /// nothing if they are cut off.
  std::optional<double> time(const std::string& commands) const {
    shell_.write("hq.sh", fmt::format("set -e; hq() {{ {} \"$@\"; }}; {}", program_, commands));
    for (;;) {
      const auto began = os::awake_time();
      const auto result = shell_.run(fmt::format("exec timeout {} bash hq.sh", patience_s));
      if (result.status == 0) return in_seconds(os::awake_time() - began);
      if (result.status != timed_out)
        throw Error(fmt::format("`{}` failed: {}", commands, result.err));
      // HyperQueue's client now and then misses the end of its job. That round is run again.
      if (shell_.run(program_ + " job list | grep -q -e RUNNING -e WAITING").status == 0)
        return std::nullopt;
    }
  }
  const std::string& command() const { return program_; }

 private:
  void await(const std::string& test) const {
    if (!os::wait_until([&] { return shell_.run(program_ + " " + test).status == 0; },
                        std::chrono::seconds{60}))
      throw Error("HyperQueue did not start: " + shell_.read("background.log"));
  }

  const Shell& shell_;
  std::string program_;
  std::deque<os::Child> processes_;
};

/// Runs an instance with the same workers. Each is a process with a connection of its own.
class Rota {
 public:
  Rota(const Shell& shell, const Workers& workers) : instance_(shell, "instance", "--no-worker") {
    for (int nth = 0; nth < workers.count; ++nth) {
      processes_.push_back(
          shell.start(fmt::format("exec rota worker --name w{} --cpus {} --mem 4096M {}", nth,
                                  workers.cpus, workers.run_nothing ? "--emulate 1" : "")));
    }
    await_workers(shell, instance_, workers.count);
  }

 private:
  std::deque<os::Child> processes_;
  Instance instance_;  ///< It stops before the processes are killed.
};

void print_row(const std::string& name, const std::vector<double>& ours,
               const std::vector<double>& theirs) {
  const bool is_cut_off = theirs.size() < ours.size();
  const auto their_time = is_cut_off ? patience_s : median_of(theirs);
  const char* bound = is_cut_off ? ">" : "";
  fmt::print("{:<48}{:>10.4f}{:>12}{:>10}\n", name, median_of(ours),
             fmt::format("{}{:.4f}", bound, their_time),
             fmt::format("{}{:.2f}", bound, their_time / median_of(ours)));
  std::ignore = std::fflush(stdout);
}

struct Work {
  std::string name;
  Workers workers;
  std::string rota;
  std::string hq;
  /// These are the same tasks as a job file of each scheduler.
  std::string jsonl;
  std::string toml;
};

/// A HyperQueue that has been cut off is stopped, and is not tried again.
void compare(const Work& work) {
  const Shell shell;
  shell.write("jobs.jsonl", work.jsonl);
  shell.write("job.toml", work.toml);
  const Rota rota{shell, work.workers};
  std::optional<HyperQueue> hq{std::in_place, shell, work.workers};
  std::vector<double> ours;
  std::vector<double> theirs;
  for (int round = 0; round < rounds; ++round) {
    ours.push_back(seconds_for(shell, work.rota + " >/dev/null"));
    if (const auto seconds = hq ? hq->time(work.hq) : std::nullopt) {
      theirs.push_back(*seconds);
    } else {
      hq.reset();
    }
  }
  print_row(work.name, ours, theirs);
}

Work array_of(std::string name, int tasks, const Workers& workers) {
  return {std::move(name), workers,
          fmt::format("rota submit --wait --array 1-{} -- /bin/true", tasks),
          fmt::format("hq submit --wait {} --array 1-{} -- /bin/true", no_output, tasks)};
}

Work from_files(std::string name) {
  return {.name = std::move(name),
          .rota = "rota submit --wait --file jobs.jsonl",
          .hq = "hq job submit-file job.toml; hq job wait last"};
}

std::string task_table(int id) {
  return fmt::format(
      "[[task]]\nid = {}\ncommand = [\"/bin/true\"]\nstdout = \"none\"\nstderr = \"none\"\n", id);
}

Work unlike_tasks() {
  auto work = from_files("the same with 997 sizes and 13 limits");
  work.jsonl = unlike_jobs(many);
  for (int nth = 0; nth < many; ++nth) {
    work.toml += task_table(nth) + fmt::format(
                                       "time_limit = \"{}m\"\n[[task.request]]\n"
                                       "resources = {{ cpus = 1, mem = {} }}\n",
                                       unlike_minutes(nth), unlike_megabytes(nth));
  }
  return work;
}

Work chain() {
  constexpr int length = 1'000;
  auto work = from_files("a chain of 1,000");
  for (int nth = 0; nth < length; ++nth) {
    work.jsonl += fmt::format(R"({{"ref": "t{}", "command": ["/bin/true"]{}}})"
                              "\n",
                              nth, nth == 0 ? "" : fmt::format(R"(, "after-ok": "t{}")", nth - 1));
    work.toml += task_table(nth) + (nth == 0 ? "" : fmt::format("deps = [{}]\n", nth - 1));
  }
  return work;
}

void compare_one_blocking_job() {
  const Shell shell;
  const Rota rota{shell, {}};
  const HyperQueue hq{shell, {}};
  // Each command finds its scheduler at rest. HyperQueue's client may miss the end of its job.
  const auto time_of = [&](const std::string& command) {
    return in_turn(shell, "sleep 0.1",
                   fmt::format("{{ timeout 1 {} </dev/null 2>&1 || (($? == {})); }}", command,
                               timed_out),
                   21)
        .second;
  };
  std::vector<double> ours;
  std::vector<double> theirs;
  for (int round = 0; round < rounds; ++round) {
    ours.push_back(time_of("rota submit --wait -- /bin/true"));
    theirs.push_back(
        time_of(fmt::format("{} submit --wait {} -- /bin/true", hq.command(), no_output)));
  }
  print_row("one blocking job", ours, theirs);
}

}  // namespace

void measure_hyperqueue() {
  const Shell shell;
  if (!can_run("HyperQueue", is_on_users_path(shell, "hq"), true)) return;
  fmt::print("{}server: {}\nworkers: {}\ntasks: {}\n",
             must(shell, with_users_path() + "hq --version"), server_options, worker_options,
             no_output);
  fmt::print("{:<48}{:>10}{:>12}{:>10}\n", "Seconds, in turn, median of 5", "Rota", "HyperQueue",
             "ratio");
  compare(array_of("10,000 /bin/true on 2 slots", many, {}));
  compare(unlike_tasks());
  compare(chain());
  if (can_run("HyperQueue with workers that run nothing, as hq-zero-worker,",
              is_on_users_path(shell, "hq-zero-worker"), true)) {
    compare(array_of("200,000 empty tasks on 100 workers of 16 CPUs", 200'000,
                     {.count = 100, .cpus = 16, .run_nothing = true}));
  }
  compare_one_blocking_job();
}

}  // namespace rota::test
