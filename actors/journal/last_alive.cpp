#include "actors/journal/last_alive.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <cstdlib>

#include "os/files.hpp"

namespace rota::actors {

WallTime LastAliveFile::read() const {
  return WallTime{
      Duration{std::strtoll(os::try_read_file(file_).value_or("").c_str(), nullptr, 10)}};
}

TimePoint LastAliveFile::refresh(TimePoint now, WallClock clock) {
  constexpr Duration interval = std::chrono::milliseconds{500};
  if (!are_tasks_running_) return never;
  if (now >= last_written_ + interval) {
    last_written_ = now;
    // The text keeps its length, so a full disk takes it too.
    if (const auto file = os::try_open(file_, O_WRONLY | O_CREAT))
      os::write_all(file.get(), fmt::format("{:020}\n", clock.at(now).time_since_epoch().count()));
  }
  return last_written_ + interval;
}

}  // namespace rota::actors
