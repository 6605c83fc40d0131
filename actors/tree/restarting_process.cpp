#include "actors/tree/restarting_process.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <csignal>

#include "core/model/errors.hpp"
#include "os/system.hpp"

namespace rota::actors {

RestartingProcess::RestartingProcess(std::string name, AfterSuccess after_success,
                                     std::function<os::Child()> start)
    : name_(std::move(name)),
      after_success_(after_success),
      start_(std::move(start)),
      process_(start_()) {}

bool RestartingProcess::keep_running() {
  constexpr std::size_t most_crashes = 10;
  constexpr Duration crash_span = std::chrono::seconds{10};
  constexpr Duration delay_after_success = std::chrono::seconds{2};

  const auto status = process_->poll();
  if (!status) return true;
  if (terminated_ || (status == 0 && after_success_ == AfterSuccess::stay_ended)) return false;
  const auto now = os::awake_time();
  restart_at_ = std::min(restart_at_, status == 0 ? now + delay_after_success : now);
  if (now < restart_at_) return true;
  restart_at_ = endless;
  std::erase_if(recent_crashes_, [&](Duration time) { return now - time > crash_span; });
  recent_crashes_.push_back(now);
  if (recent_crashes_.size() > most_crashes)
    throw Error(fmt::format("the child's {} ends again and again, with status {}", name_, *status));
  os::write_all(STDERR_FILENO,
                fmt::format("rota: the child's {} ended with status {}; starting it again\n", name_,
                            *status));
  process_.emplace(start_());
  return true;
}

void RestartingProcess::terminate() {
  terminated_ = true;
  if (!process_->poll()) process_->signal(SIGTERM);
}

void RestartingProcess::kill() { process_->signal(SIGKILL); }

}  // namespace rota::actors
