#pragma once

#include "core/policy/matcher.hpp"
#include "core/policy/shape_table.hpp"

namespace rota::policy {

/// The timeline is the policy's view of the resources, now and to come. It owns four parts:
///
///     WorkerTable   has the workers and what is booked on them;
///     ShapeTable    has the requests, and knows which of them the workers could hold;
///     Claims        has the restrictions of the current pass;
///     Matcher       searches the workers for room.
///
/// Invariant: the parts agree about the workers, because those change only through this class.
class Timeline {
 public:
  Timeline() = default;
  Timeline(const Timeline&) = delete;
  Timeline& operator=(const Timeline&) = delete;
  ~Timeline() = default;

  const WorkerTable& workers() const { return workers_; }
  ShapeTable& shapes() { return shapes_; }
  const ShapeTable& shapes() const { return shapes_; }
  Claims& claims() { return claims_; }
  const Claims& claims() const { return claims_; }
  Matcher& matcher() { return matcher_; }
  const Matcher& matcher() const { return matcher_; }
  /// Returns the time of the current pass, or of the last one.
  TimePoint now() const { return workers_.now(); }

  // After any of these four, `ShapeTable::review_all` must be called before the next search.
  void update_worker(const WorkerChanged& event) { workers_.update(event); }
  /// Gives the worker another capacity, and closes it. Nothing may be booked on it.
  void resize_worker(const WorkerChanged& event) { workers_.resize(event); }
  /// Takes room from the worker for good, or gives it back when `sign` is -1.
  void book_lasting(WorkerId id, const Resources& room, std::int64_t sign) {
    workers_.book_lasting(id, room, sign);
  }
  /// Nothing may be booked on the worker. One that is not known is ignored.
  void remove_worker(WorkerId id);
  void set_failing(WorkerId id, bool is_failing) { workers_.set_failing(id, is_failing); }

  void set_disk_crowded(WorkerId id, bool is_crowded) { workers_.set_disk_crowded(id, is_crowded); }
  /// Moves to the time of a new pass, and lifts the claims and fences of the last one.
  void begin_pass(TimePoint now);

  /// Books one part of a running task, or takes it back when `sign` is -1.
  void book_running(const Shape& shape, const Part& part, TimePoint until, std::int64_t sign);
  /// Books the reservation that has that serial number on one of its workers.
  void book_reserved(const Shape& shape, WorkerId id, const Booking& booking, std::uint32_t serial);

  void check_invariants() const;

 private:
  /// Notes what a booking means for claims and for other jobs' ties.
  void on_booked(const Shape& shape, const WorkerView& worker, const Booking& booking);

  WorkerTable workers_;
  ShapeTable shapes_{workers_};
  Claims claims_{workers_};
  Matcher matcher_{workers_, claims_};
};

}  // namespace rota::policy
