#include "core/resource/favour.hpp"

#include <algorithm>

namespace rota::resource {
namespace {

/// Favours may leave this part of the CPUs idle.
constexpr double most_waste = 0.015;
/// A pause is no more than this many times as long as its favour, even if that wastes more.
constexpr int longest_pause_in_favours = 10;

}  // namespace

bool Favour::choose(std::span<const Task> passed, TimePoint now) {
  if (task_ || passed.empty() || now < paused_until_) return false;
  const auto next = std::ranges::upper_bound(passed, last_child_, {}, &Task::child);
  task_ = next != passed.end() ? *next : passed.front();
  last_child_ = task_->child;
  began_ = idle_counted_until_ = now;
  idle_time_ = {};
  return true;
}

void Favour::set_idle_part(double part, TimePoint now) {
  idle_time_ += std::exchange(idle_part_, part) * (now - std::exchange(idle_counted_until_, now));
}

void Favour::end(TimePoint now) {
  if (!std::exchange(task_, std::nullopt)) return;
  set_idle_part(0, now);
  paused_until_ = std::min(began_ + std::chrono::duration_cast<Duration>(idle_time_ / most_waste),
                           now + longest_pause_in_favours * (now - began_));
}

}  // namespace rota::resource
