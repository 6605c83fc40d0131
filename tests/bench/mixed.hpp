// Makes the queues of unlike jobs, and the clusters of unlike workers, that `mixed.py` describes.
#pragma once

#include "tests/bench/harness.hpp"

namespace rota::test {

inline const Path scenarios_folder{ROTA_SOURCE_DIR "/../shared/scenarios"};

/// Says whether the script is there, and prints the reason if it is not.
inline bool has_mixed_scenario() {
  if (exists(scenarios_folder / "mixed.py")) return true;
  fmt::print("Skipped: mixed.py is not in {}\n", scenarios_folder.string());
  return false;
}

/// Writes `jobs.jsonl` and `cluster.toml` in the folder. `ROTA_BENCH_SEED` chooses the jobs.
inline void write_mixed(const Shell& shell, const std::string& folder, int jobs, int workers,
                        bool has_equal_disks = false) {
  must(shell, fmt::format("PYTHONPATH='{}' python3 -B -c 'import mixed, pathlib; "
                          "mixed.write(\"free\", {}, {}, pathlib.Path(\"{}\"), {}{})'",
                          scenarios_folder.string(), jobs, workers, folder,
                          std::stoi(os::environment_variable("ROTA_BENCH_SEED").value_or("1")),
                          has_equal_disks ? ", 0" : ""));
}

/// Submits such jobs to an instance whose workers are emulated.
inline void submit_mixed(const Shell& shell, const Instance& instance, int jobs) {
  write_mixed(shell, "mixed", jobs, 1);
  must(
      shell,
      fmt::format(
          R"(sed 's/^{{/{{"command": ["true"], /' mixed/jobs.jsonl | {} submit --file - >/dev/null)",
          instance.command()));
}

/// Runs emulated workers of the scenario's five kinds, and waits until they have joined.
inline std::vector<os::Child> start_mixed_workers(const Shell& shell, const Instance& instance,
                                                  int workers) {
  const std::array kinds{"--cpus 16 --mem 64G", "--cpus 32 --mem 128G", "--cpus 64 --mem 256G",
                         "--cpus 32 --mem 512G", "--cpus 32 --mem 256G --gpus 4"};
  std::vector<os::Child> processes;
  processes.reserve(kinds.size());
  for (const auto* kind : kinds) {
    processes.push_back(
        shell.start(fmt::format("exec {} worker --name k{} --emulate {} {}", instance.command(),
                                processes.size(), workers / std::ssize(kinds), kind)));
  }
  await_workers(shell, instance, workers);
  return processes;
}

/// Waits until no more tasks start.
inline void await_full_workers(const Shell& shell, const Instance& instance) {
  for (double running = 0, before = -1; running == 0 || running != before;) {
    must(shell, "sleep 1");
    before = std::exchange(running, status_field(shell, instance, "running"));
  }
}

}  // namespace rota::test
