#include "core/policy/timeline.hpp"

namespace rota::policy {

void Timeline::remove_worker(WorkerId id) {
  const auto* worker = workers_.find(id);
  if (worker == nullptr) return;
  claims_.forget(*worker);
  workers_.remove(id);
}

void Timeline::begin_pass(TimePoint now) {
  workers_.set_now(now);
  claims_.begin_pass();
}

void Timeline::book_running(const Shape& shape, const Part& part, TimePoint until,
                            std::int64_t sign) {
  auto& worker = workers_.at(part.worker);
  const Booking booking{.until = until, .tasks = sign};
  workers_.book_running(shape, worker, booking, part.gpus);
  on_booked(shape, worker, booking);
}

void Timeline::book_reserved(const Shape& shape, WorkerId id, const Booking& booking,
                             std::uint32_t serial) {
  auto& worker = workers_.at(id);
  workers_.book_reserved(shape, worker, booking, serial);
  on_booked(shape, worker, booking);
}

void Timeline::on_booked(const Shape& shape, const WorkerView& worker, const Booking& booking) {
  // Any booking on a claimed worker may shut the jobs without a limit out of it.
  if (booking.tasks > 0 && claims_.is_claimed(worker)) workers_.note_closed();
  const auto& rules = shape.request.rules;
  if (!rules || !rules->has_tag_rules()) return;
  if (booking.tasks < 0 && shapes_.has_tied_shapes()) workers_.note_loosened();
  if (booking.from == Neighbours::running && shapes_.on_started_or_ended(shape))
    workers_.note_loosened();
}

void Timeline::check_invariants() const {
  workers_.check_invariants();
  shapes_.check_invariants();
  claims_.check_invariants();
}

}  // namespace rota::policy
