// A delay that a test switches on by making the file `slow-PLACE` beside the running program. That
// file holds the milliseconds to sleep. Each sleep adds its true nanoseconds to the file `slept`.
#pragma once

#include <chrono>
#include <filesystem>
#include <fstream>
#include <thread>

namespace rota::test {

inline void delay_if_asked(const std::string& place) {
  const auto began = std::chrono::steady_clock::now();
  const auto folder = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  int milliseconds = 0;
  if (!(std::ifstream{folder / ("slow-" + place)} >> milliseconds)) return;
  std::this_thread::sleep_for(std::chrono::milliseconds{milliseconds});
  std::ofstream{folder / "slept", std::ios::app}
      << std::chrono::nanoseconds{std::chrono::steady_clock::now() - began}.count() << '\n';
}

}  // namespace rota::test
