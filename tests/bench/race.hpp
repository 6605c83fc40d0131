// Times several ways of running short tasks in turn.
#pragma once

#include <functional>

#include "tests/bench/harness.hpp"

namespace rota::test {

inline constexpr int slots = 2;
inline constexpr int many = 10'000;

struct Contender {
  std::string name;
  int tasks = 0;
  std::function<double()> run;  ///< Returns its seconds.
  std::vector<double> rates = {};
};

/// Returns a bare loop of `posix_spawn`. Its tasks get the same environment as the schedulers' do.
Contender loop_in(const Shell& shell);
Contender script_in(const Shell& shell, std::string name, int tasks, const std::string& script);
/// Times the contenders in turn. The first is the baseline.
void race(std::vector<Contender> contenders);

/// Says whether the peer can run here, and prints the reason if it cannot. The first call moves
/// this process into a network of its own.
bool can_run(const char* peer, bool is_installed, bool listens);
/// Returns the start of a script that adds the user's PATH to the shell's bare one.
std::string with_users_path();
bool is_on_users_path(const Shell& shell, const std::string& program);

/// These give the memory and the limit of the nth task of the unlike work. It has 997 sizes and 13
/// limits.
inline int unlike_megabytes(int nth) { return 16 + nth % 997; }
inline int unlike_minutes(int nth) { return 1 + nth % 13; }
/// Returns a job file with that many such tasks of `/bin/true`.
std::string unlike_jobs(int count);

}  // namespace rota::test
