#include "keeper/use_meter.hpp"

#include <unistd.h>

#include <sstream>

#include "os/clocks.hpp"
#include "os/files.hpp"

namespace rota::keeper {
namespace {

/// Returns the CPU time of a process and of the children that it has collected.
Duration cpu_time_with_children(pid_t process) {
  constexpr int fields_before_times = 11;
  constexpr int time_fields = 4;
  const auto stat = os::try_read_file("/proc/" + std::to_string(process) + "/stat").value_or("");
  // The process's name comes first, in brackets, and may hold any character.
  std::istringstream fields{stat.substr(stat.rfind(')') + 1)};
  std::string skipped;
  for (int field = 0; field < fields_before_times; ++field) fields >> skipped;
  std::int64_t sum = 0;
  std::int64_t ticks = 0;
  for (int field = 0; field < time_fields && fields >> ticks; ++field) sum += ticks;
  return Duration{std::chrono::seconds{sum}} / sysconf(_SC_CLK_TCK);
}

bool differs_notably(std::int64_t told, std::int64_t measured, std::int64_t least) {
  constexpr std::int64_t parts = 30;
  return std::abs(measured - told) > std::max(told / parts, least);
}

}  // namespace

void UseMeter::on_sample(const std::vector<pid_t>& processes, Duration reaped,
                         std::int64_t mem_bytes) {
  using namespace std::chrono_literals;
  constexpr std::int64_t least_cpu_change_milli = 9;
  Look look{.time = os::awake_time(), .cpu_time = reaped};
  if (look.time < next_look_) return;
  for (const pid_t process : processes) look.cpu_time += cpu_time_with_children(process);
  const auto before = std::exchange(last_look_, look);
  next_look_ = look.time + (before ? 1500ms : 500ms);
  if (!before) return;

  const auto used = std::max(look.cpu_time - before->cpu_time, Duration{});
  const TaskUse use{.cpus_milli = whole * used / (look.time - before->time),
                    .mem_bytes = mem_bytes};
  if (!told_ || differs_notably(told_->cpus_milli, use.cpus_milli, least_cpu_change_milli) ||
      differs_notably(told_->mem_bytes, use.mem_bytes, 0))
    news_ = told_ = use;
}

}  // namespace rota::keeper
