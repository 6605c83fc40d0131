#include "core/worker/worker.hpp"

#include <algorithm>
#include <utility>

#include "core/model/assert.hpp"
#include "core/model/text.hpp"

namespace rota::worker {

void Worker::on_message(Envelope& envelope, TimePoint now, Outbox& out) {
  if (session_.phase() == Phase::gone) return;
  now_ = now;
  if (session_.phase() == Phase::parting) {
    on_message_while_parting(envelope.message, out);
    return;
  }
  handle(
      envelope.message, [&](FromKeeper& event) { on_keeper_event(event, out); },
      [&](Orders& orders) { on_orders(orders, out); },
      [&](Welcome& welcome) { on_welcome(welcome, out); },
      [&](const Rejected& rejection) { on_rejected(rejection, out); },
      [&](const Leave&) { leave(out); },
      [&](const Connected&) {
        if (session_.phase() != Phase::disowned) open_session(out);
      },
      [&](const Disconnected&) {
        if (session_.phase() == Phase::in_session)
          out.notice("lost the instance; running tasks go on");
        if (session_.phase() != Phase::disowned) session_.on_disconnected();
        tasks_.recall_successors(out);
      },
      [&](const Failure& failure) {
        on_rejected({.session = session_.number(),
                     .kind = Rejected::Kind::refused,
                     .message = failure.message},
                    out);
      });
}

TimePoint Worker::on_idle(TimePoint now, Outbox& out) {
  now_ = now;
  if (session_.phase() == Phase::disowned && !tasks_.is_any_running()) {
    tasks_.forget_all();
    open_session(out);
  }
  auto wake = leave_if_due(out);
  if (lifetime_.is_leaving()) wake = continue_leaving(out);
  if (session_.phase() == Phase::greeting) {
    // The `Hello` must list every task, and a recall may yet show that a successor has started.
    if (tasks_.successors().is_being_recalled()) return wake;
    if (session_.is_call_due(now)) send_hello(out);
    wake = std::min(wake, session_.next_call());
  } else if (session_.phase() == Phase::in_session) {
    if (now >= tasks_.successors().expiry()) tasks_.recall_successors(out);
    report_.send_by(now + heartbeat());
    if (now >= report_.due()) send_report(out);
    wake = std::min({wake, report_.due(), tasks_.successors().expiry()});
  }
  return wake;
}

void Worker::open_session(Outbox& out) {
  session_.open(now_);
  tasks_.recall_successors(out);
  policy_.stop(out);
  report_.discard_news();
}

void Worker::send_hello(Outbox& out) {
  Hello hello{.session = session_.number(),
              .worker = hardware_.info,
              .held = tasks_.list(),
              .time_left = lifetime_.time_left(now_),
              .sent = now_,
              .clock_offset = session_.clock_offset(),
              .is_repeat = session_.has_called()};
  session_.on_call_sent(now_);
  if (auto slice = hardware_.slice) {
    // Every `Hello` of a session gives the same size. Later growth goes in the first report.
    slice->add(report_.granted(), -1);
    hello.worker.become(*slice);
  }
  out.send(Role::resource, std::move(hello));
}

void Worker::on_welcome(Welcome& welcome, Outbox& out) {
  const auto old_offset = session_.clock_offset();
  if (!session_.accept_welcome(welcome, now_)) return;
  instance_ = std::move(welcome);
  last_busy_ = now_;
  out.notice("joined as " + printable(instance_.name) + ", with " +
             resources_text(hardware_.info.capacity));
  if (lifetime_.is_leaving()) report_.send_by(now_);
  report_.add_whole_cache(now_);
  tasks_.on_session_opened(session_.clock_offset() - old_offset, now_);
}

void Worker::on_rejected(const Rejected& rejection, Outbox& out) {
  if (rejection.kind == Rejected::Kind::unheard) {
    last_busy_ = now_;
    session_.hurry_call();
    report_.send_by(now_);
    return;
  }
  if (rejection.session != session_.number() || session_.phase() == Phase::disowned) return;
  // `disowned` answers a `Hello`. If a copy of that `Hello` has been welcomed since, the instance
  // counts on the tasks. Were the worker to forget them, they would start again as if they had
  // never run.
  if (rejection.kind == Rejected::Kind::disowned && session_.phase() != Phase::greeting) return;
  if (rejection.kind == Rejected::Kind::rejoin) {
    open_session(out);
  } else if (rejection.kind == Rejected::Kind::refused) {
    session_.end();
    out.send(Role::process, Quit{1, rejection.message});
  } else {
    out.notice("the instance gave up on this worker's tasks; ending them");
    session_.on_disowned();
    tasks_.kill_all(out);
  }
}

void Worker::on_orders(Orders& orders, Outbox& out) {
  const auto arrival = session_.accept_orders(orders);
  if (arrival == Sequence::Arrival::gap) open_session(out);
  if (arrival != Sequence::Arrival::next) return;

  if (orders.given_back) on_given_back(*orders.given_back);
  tasks_.on_orders(orders, now_, out);
  orphans_ = std::move(orders.orphans);
  if (orders.policy && hardware_.slice && !lifetime_.is_leaving())
    policy_.start(*orders.policy, hardware_, out);
  if (orders.worker_settings) instance_.worker_settings = *orders.worker_settings;
  if (!orders.dismissed) return;
  out.notice("the instance has been stopped; leaving");
  leave(out);
}

void Worker::on_keeper_event(FromKeeper& event, Outbox& out) {
  if (const auto* news = std::get_if<CacheNews>(&event.event)) report_.add_cache_news(*news, now_);
  if (event.costs) report_.add_costs(*event.costs);
  if (auto result = policy_.on_keeper_event(event))
    report_.add_policy_result(std::move(*result), now_);
  tasks_.on_keeper_event(event, now_, out);
}

TimePoint Worker::limit_of(AttemptId id) const {
  const auto& attempt = not_null(tasks_.find_attempt(id));
  return after(attempt.start - session_.clock_offset(), attempt.request.limit);
}

// This changes what a `Hello` has said, so a session that is opening begins again.
void Worker::shrink_lease(AttemptId lease, const Slice& given_back, TimePoint now, Outbox& out) {
  now_ = now;
  tasks_.shrink_lease(lease, given_back, now);
  if (session_.phase() == Phase::greeting) open_session(out);
}

void Worker::grow_slice_to(const Slice& slice, TimePoint now) {
  auto more = slice;
  more.add(*hardware_.slice, -1);
  if (more == Slice{}) return;
  now_ = last_busy_ = now;
  hardware_.slice = slice;
  report_.add_granted(more, now);
}

void Worker::on_given_back(const Slice& slice) {
  if (!hardware_.slice) return;
  hardware_.slice->add(slice, -1);
  if (!given_back_) given_back_.emplace();
  given_back_->add(slice, 1);
}

void Worker::set_bounds(const Confine& bounds, Outbox& out) {
  if (bounds == hardware_.bounds) return;
  hardware_.bounds = bounds;
  tasks_.confine_all(out);
}

// A slice lives as long as its lease does, so its heartbeats only find lost messages. They become
// rare while it holds nothing or nothing happens, and an idle child then costs next to nothing.
Duration Worker::heartbeat() const {
  constexpr Duration longest = std::chrono::seconds{30};
  const auto usual = instance_.worker_settings.heartbeat;
  if (!hardware_.slice || lifetime_.is_leaving()) return usual;
  if (tasks_.empty()) return std::max(usual, longest);
  const auto quiet_for = now_ - std::max(last_busy_, tasks_.last_change());
  return std::clamp(8 * quiet_for, usual, std::max(usual, longest));
}

void Worker::send_report(Outbox& out) {
  auto report = report_.take(now_ + heartbeat());
  session_.stamp(report);
  if (lifetime_.is_leaving())
    report.presence =
        tasks_.empty() && !hardware_.slice ? Report::Presence::gone : Report::Presence::leaving;
  out.send(Role::resource, std::move(report));
}

void Worker::leave(Outbox& out) {
  lifetime_.begin_leaving(now_);
  policy_.stop(out);
  tasks_.stop_all(out);
  report_.send_by(now_);
}

TimePoint Worker::leave_if_due(Outbox& out) {
  lifetime_.begin(now_);
  // A worker that holds a result is not idle, however long the instance is away.
  const auto due = std::min(lifetime_.end(), tasks_.empty() ? lifetime_.idle_end() : never);
  if (now_ < due || lifetime_.is_leaving()) return due;
  out.notice(due == lifetime_.end()
                 ? "its lifetime is over; leaving"
                 : "idle for " + duration_text(hardware_.idle_timeout) + "; leaving");
  leave(out);
  return never;
}

TimePoint Worker::continue_leaving(Outbox& out) {
  if (session_.phase() == Phase::gone || tasks_.is_any_running() || policy_.is_running() ||
      tasks_.successors().is_being_recalled())
    return never;
  const bool has_patience = now_ < lifetime_.quit_deadline();
  if (!tasks_.empty() && has_patience) return lifetime_.quit_deadline();
  if (session_.phase() == Phase::in_session) send_report(out);
  if (hardware_.slice && tasks_.empty()) {
    if (session_.phase() != Phase::parting) session_.begin_parting();
    if (session_.is_call_due(now_)) send_goodbye(out);
    if (has_patience) return std::min(session_.next_call(), lifetime_.quit_deadline());
  }
  quit(out);
  return never;
}

void Worker::send_goodbye(Outbox& out) {
  session_.on_call_sent(now_);
  out.send(Role::resource,
           Report{.session = session_.number(), .presence = Report::Presence::gone});
}

void Worker::on_message_while_parting(const Message& message, Outbox& out) {
  const auto* answer = std::get_if<Rejected>(&message);
  if (answer != nullptr && answer->kind == Rejected::Kind::refused) {
    quit(out);
  } else if (is_one_of<Connected>(message) ||
             (answer != nullptr && answer->kind == Rejected::Kind::unheard)) {
    session_.hurry_call();
  }
}

void Worker::quit(Outbox& out) {
  session_.end();
  out.send(Role::process, Quit{});
}

}  // namespace rota::worker
