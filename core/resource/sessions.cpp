#include "core/resource/sessions.hpp"

#include <algorithm>
#include <utility>

#include "core/model/assert.hpp"

namespace rota::resource {
namespace {

using namespace std::chrono_literals;

/// `rota stop` waits no longer than this for a silent worker.
constexpr Duration timeout_when_stopping = 5s;

void ask_to_rejoin(WorkerId worker, std::uint64_t session, Outbox& out) {
  out.send(Address::of(worker), Rejected{.session = session, .kind = Rejected::Kind::rejoin});
}

}  // namespace

void Sessions::configure(const Settings& settings, TimePoint now, bool is_child) {
  timeout_ = is_child ? endless : settings.worker_timeout();
  const WorkerSettings wanted{.heartbeat = std::min(longest_heartbeat, timeout_ / 4),
                              .output_limit_bytes = settings.number("output-limit")};
  if (wanted == worker_settings_) return;
  worker_settings_ = wanted;
  last_check_ = now;
  for (auto& [worker, session] : sessions_) {
    session.last_heard = now;  // The old settings allowed its silence so far.
    orders_for(worker, session).worker_settings = wanted;
  }
}

void Sessions::add(WorkerId worker, TimePoint last_alive, TimePoint now) {
  auto& session = sessions_[worker];
  session.last_heard = now;
  session.last_alive = last_alive;
}

void Sessions::remove(WorkerId worker, bool may_return) {
  if (may_return) refuse_up_to(worker, existing(sessions_, worker).number);
  sessions_.erase(worker);
}

void Sessions::refuse_up_to(WorkerId worker, std::uint64_t number) {
  constexpr std::size_t most_remembered = 4096;
  last_of_removed_.emplace_back(worker, number);
  if (last_of_removed_.size() > most_remembered) last_of_removed_.pop_front();
}

bool Sessions::refuses_old_session(WorkerId worker, std::uint64_t number, Outbox& out) const {
  const bool is_old = std::ranges::any_of(last_of_removed_, [&](const auto& last) {
    return last.first == worker && number <= last.second;
  });
  if (is_old) ask_to_rejoin(worker, number, out);
  return is_old;
}

bool Sessions::refuses_shared_session(const Hello& hello, Outbox& out) const {
  const auto known = sessions_.find(hello.worker.id);
  if (!hello.is_repeat || (known != sessions_.end() && known->second.number > 0)) return false;
  ask_to_rejoin(hello.worker.id, hello.session, out);
  return true;
}

Sessions::Greeting Sessions::on_hello(WorkerId worker, std::uint64_t number, TimePoint now,
                                      Outbox& out) {
  auto& session = existing(sessions_, worker);
  if (number < session.number) return Greeting::refused;
  session.last_heard = session.last_alive = now;
  if (number == session.number) {
    if (session.is_live) return Greeting::repeated;
    ask_to_rejoin(worker, number, out);
    return Greeting::refused;
  }
  session.number = number;
  session.is_live = true;
  session.dismissed = false;
  session.sent = session.received = {};
  session.orders = {};
  return Greeting::new_session;
}

Sessions::Receipt Sessions::on_report(WorkerId worker, const Report& report, TimePoint now,
                                      Outbox& out) {
  const auto found = sessions_.find(worker);
  if (found == sessions_.end() || !found->second.is_live ||
      report.session != found->second.number) {
    ask_to_rejoin(worker, report.session, out);
    return Receipt::ignored;
  }
  auto& session = found->second;
  const auto arrival = session.received.accept(report.sequence);
  if (arrival == Sequence::Arrival::repeat) return Receipt::ignored;
  if (arrival == Sequence::Arrival::gap) {
    session.is_live = false;
    ask_to_rejoin(worker, report.session, out);
    return Receipt::gap;
  }
  session.last_heard = session.last_alive = now;
  // A heartbeat is answered with a batch of orders, even an empty one.
  const bool is_heartbeat = report.output.empty() && report.exits.empty() &&
                            report.vacated.empty() && report.given_back.empty() && !report.granted;
  if (is_heartbeat) orders_for(worker, session);
  return Receipt::accepted;
}

void Sessions::end_session(WorkerId worker) { existing(sessions_, worker).is_live = false; }

bool Sessions::in_session(WorkerId worker) const { return existing(sessions_, worker).is_live; }

Orders& Sessions::orders_for(WorkerId worker, Session& session) {
  if (!std::exchange(session.has_orders, true)) with_orders_.push_back(worker);
  return session.orders;
}

Orders& Sessions::orders_for(WorkerId worker) {
  return orders_for(worker, existing(sessions_, worker));
}

Orders* Sessions::find_orders(WorkerId worker) {
  const auto found = sessions_.find(worker);
  return found == sessions_.end() ? nullptr : &orders_for(worker, found->second);
}

bool Sessions::is_about_to_forget(WorkerId worker, AttemptId attempt) const {
  return std::ranges::count(existing(sessions_, worker).orders.recorded, attempt) > 0;
}

void Sessions::dismiss_all() {
  for (const auto& [worker, session] : sessions_) dismiss(worker);
}

void Sessions::dismiss(WorkerId worker) {
  auto& session = existing(sessions_, worker);
  if (!session.is_live || session.dismissed) return;
  session.dismissed = true;
  orders_for(worker, session).dismissed = true;
}

bool Sessions::is_dismissed(WorkerId worker) const { return existing(sessions_, worker).dismissed; }

void Sessions::send_orders(Outbox& out) {
  for (const auto worker : with_orders_) {
    // A worker may have left since it was listed, and may even have joined and been listed again.
    const auto found = sessions_.find(worker);
    if (found == sessions_.end() || !found->second.has_orders) continue;
    auto& session = found->second;
    session.has_orders = false;
    auto orders = std::exchange(session.orders, {});
    if (!session.is_live) continue;  // The worker's next `Hello` will show what it has missed.
    orders.session = session.number;
    orders.sequence = session.sent.take();
    out.send(Address::of(worker), std::move(orders));
  }
  with_orders_.clear();
}

TimePoint Sessions::last_heard(WorkerId worker) const {
  return existing(sessions_, worker).last_heard;
}

TimePoint Sessions::last_alive(WorkerId worker) const {
  return existing(sessions_, worker).last_alive;
}

void Sessions::note_alive(WorkerId worker, TimePoint now) {
  existing(sessions_, worker).last_alive = now;
}

Duration Sessions::timeout() const {
  return stopping_ ? std::min(timeout_, timeout_when_stopping) : timeout_;
}

std::vector<WorkerId> Sessions::find_silent(TimePoint now, Outbox& out) {
  const auto heartbeat = worker_settings_.heartbeat;
  if (timeout_ == endless || now < last_check_ + heartbeat) return {};
  // If this check is late, the scheduler slept or was stopped, so the silence since the last
  // check is not the workers' fault. Nor is it their fault while the queue is silent too, because
  // under `--split` the queue's process relays their reports.
  const auto gap = now - std::exchange(last_check_, now);
  const bool is_excused = probing_queue_ || gap > 2 * heartbeat;
  std::vector<WorkerId> silent;
  for (auto& [worker, session] : sessions_) {
    session.last_heard = std::min(now, session.last_heard + (is_excused ? gap : Duration{}));
    const auto silence = now - session.last_heard;
    if (silence >= timeout()) silent.push_back(worker);
    if (silence >= 3 * heartbeat / 2 && !probing_queue_) {
      probing_queue_ = true;
      out.send(Role::queue, GetStatus{});
    }
  }
  std::ranges::sort(silent);
  return silent;
}

TimePoint Sessions::next_check() const {
  if (timeout_ == endless || sessions_.empty()) return never;
  return last_check_ + worker_settings_.heartbeat;
}

void Sessions::check_invariants() const {
  for (const auto& [worker, session] : sessions_) {
    ROTA_ASSERT(session.number > 0 || (!session.is_live && !session.dismissed));
    ROTA_ASSERT(!session.has_orders || std::ranges::count(with_orders_, worker) > 0);
    ROTA_ASSERT(session.has_orders || session.orders.launches.empty());
  }
}

}  // namespace rota::resource
