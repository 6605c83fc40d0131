#include "core/resource/shutdown.hpp"

namespace rota::resource {

void Shutdown::begin(StopMode mode, TimePoint now) {
  mode_ = mode;
  workers_.close_all();
  const bool stops_tasks = mode == StopMode::requeue;
  sessions_.set_stopping(stops_tasks);
  attempts_.set_stopping_all(stops_tasks, now);
}

void Shutdown::advance(Outbox& out) {
  if (!mode_ || is_complete_) return;
  if (*mode_ != StopMode::keep_running) {
    if (!allocations_.by_id().empty()) return;
    // A slice that has yet to report may run a task whose start the journal lacks.
    if (workers_.site().is_child() && !workers_.have_recovered()) return;
    // A child's workers stay until its parent ends their leases.
    if (!workers_.site().is_child()) {
      sessions_.dismiss_all();
      if (!workers_.by_id().empty()) return;
    }
  }
  is_complete_ = true;
  out.send(Role::queue, Halted{});
}

}  // namespace rota::resource
