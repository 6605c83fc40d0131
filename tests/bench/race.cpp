#include "tests/bench/race.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/slurm.hpp"

namespace rota::test {
namespace {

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

}  // namespace

Contender loop_in(const Shell& shell) {
  return {"posix_spawn loop", many, [&shell] { return spawn_loop(shell.environment()); }};
}

Contender script_in(const Shell& shell, std::string name, int tasks, const std::string& script) {
  return {std::move(name), tasks, [&shell, script] { return seconds_for(shell, script); }};
}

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

bool can_run(const char* peer, bool is_installed, bool listens) {
  static const bool is_private = enter_private_network();
  if (is_installed && (is_private || !listens)) return true;
  fmt::print("({} is left out: {})\n", peer,
             is_installed ? "only root can give it a network of its own" : "it is not installed");
  return false;
}

std::string with_users_path() {
  return "PATH=$PATH:" + os::environment_variable("PATH").value_or("") + "; ";
}

bool is_on_users_path(const Shell& shell, const std::string& program) {
  return shell.run(with_users_path() + "type " + program).status == 0;
}

std::string unlike_jobs(int count) {
  std::string lines;
  for (int nth = 0; nth < count; ++nth) {
    lines += fmt::format(R"({{"command": ["/bin/true"], "mem": "{}M", "time": "{}m"}})"
                         "\n",
                         unlike_megabytes(nth), unlike_minutes(nth));
  }
  return lines;
}

}  // namespace rota::test
