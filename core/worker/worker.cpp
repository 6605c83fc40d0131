#include "core/worker/worker.hpp"

#include <algorithm>
#include <utility>

#include "core/model/assert.hpp"
#include "core/model/text.hpp"

namespace rota::worker {
namespace {

/// After this many failures in a row, the instance must decide whether the worker gets more tasks.
constexpr std::int64_t most_failures_with_successors = 3;

/// Returns how much unconfirmed output a task may have before its writes block.
std::uint64_t output_credit(const Resources& capacity) {
  constexpr std::int64_t mib = std::int64_t{1} << 20U;
  const auto cpus = std::max<std::int64_t>(capacity.cpus_milli / whole, 1);
  return static_cast<std::uint64_t>(std::clamp(512 * mib / cpus, 4 * mib, 64 * mib));
}

}  // namespace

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
        recall_successors(out);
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
  if (session_.phase() == Phase::disowned && running_ == 0) {
    tasks_.clear();
    open_session(out);
  }
  auto wake = leave_if_due(out);
  if (lifetime_.is_leaving()) wake = continue_leaving(out);
  if (session_.phase() == Phase::greeting) {
    // The `Hello` must list every task, and a recall may yet show that a successor has started.
    if (successors_.is_being_recalled()) return wake;
    if (session_.is_call_due(now)) send_hello(out);
    wake = std::min(wake, session_.next_call());
  } else if (session_.phase() == Phase::in_session) {
    if (now >= successors_.expiry()) recall_successors(out);
    report_.send_by(now + heartbeat());
    if (now >= report_.due()) send_report(out);
    wake = std::min({wake, report_.due(), successors_.expiry()});
  }
  return wake;
}

void Worker::check_invariants() const {
  successors_.check_invariants();
  const bool may_have_successors =
      (session_.phase() == Phase::in_session && !lifetime_.is_leaving()) ||
      session_.phase() == Phase::gone;
  ROTA_ASSERT(may_have_successors || successors_.expiry() == never);
  std::size_t running = 0;
  for (const auto& [id, task] : tasks_) {
    task.output.check_invariants();
    ROTA_ASSERT(task.attempt.id == id && task.attempt.part_on(hardware_.info.id) != nullptr);
    ROTA_ASSERT(!task.is_reported || (task.result && task.output.all_sent()));
    ROTA_ASSERT(!task.successor || task.result);
    if (!task.result) ++running;
  }
  ROTA_ASSERT(running == running_);
}

void Worker::open_session(Outbox& out) {
  session_.open(now_);
  recall_successors(out);
  policy_.stop(out);
  report_.discard_news();
}

void Worker::send_hello(Outbox& out) {
  Hello hello{.session = session_.number(),
              .worker = hardware_.info,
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
  for (const auto& [id, task] : tasks_) {
    hello.held.push_back({.attempt = task.attempt,
                          .ended = task.result.has_value(),
                          .never_ran = task.result && task.result->outcome == Outcome::unstarted});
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
  for (auto& [id, task] : tasks_) {
    task.attempt.start += session_.clock_offset() - old_offset;
    if (task.has_vacated && !task.result) report_.add_vacated(id, now_);
    task.output.rewind();
    task.is_reported = false;
    task.successor.reset();
    if (task.input.is_wanted()) ask_for_input(task);
    report_progress(task);
  }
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
    for (const auto& [id, task] : tasks_) {
      if (!task.result) out.send(Role::launcher, ToKeeper{id, Terminate{.at_once = true}});
    }
  }
}

void Worker::on_orders(Orders& orders, Outbox& out) {
  const auto arrival = session_.accept_orders(orders);
  if (arrival == Sequence::Arrival::gap) open_session(out);
  if (arrival != Sequence::Arrival::next) return;

  if (orders.given_back) on_given_back(*orders.given_back);
  for (auto& attempt : orders.resized_attempts) on_new_allocation(attempt, out);
  for (auto& launch : orders.launches) on_launch(launch, out);
  for (const auto& [lease, more] : orders.grants) on_grant(lease, more, out);
  on_successors(orders.successors, out);
  if (orders.recall) recall_successors(out);
  for (const auto attempt : orders.stops) out.send(Role::launcher, ToKeeper{attempt, Terminate{}});
  for (const auto& [attempt, limit] : orders.limits) on_new_limit(attempt, limit, out);
  for (auto& input : orders.input) on_input(input, out);
  for (const auto& receipt : orders.receipts) {
    auto* task = find(receipt.attempt);
    if (task == nullptr) continue;
    const auto freed = task->output.confirm(receipt.sequence);
    if (!task->result) out.send(Role::launcher, ToKeeper{receipt.attempt, Credit{freed}});
    report_progress(*task);
  }
  for (const auto attempt : orders.recorded) {
    const auto* task = find(attempt);
    if (task != nullptr && task->result) tasks_.erase(attempt);
    lifetime_.on_busy(now_);
  }
  if (orders.policy && hardware_.slice && !lifetime_.is_leaving())
    policy_.start(*orders.policy, hardware_, out);
  if (orders.worker_settings) instance_.worker_settings = *orders.worker_settings;
  if (!orders.dismissed) return;
  out.notice("the instance has been stopped; leaving");
  leave(out);
}

Spawn Worker::describe(const Launch& launch, std::uint32_t rank) const {
  const auto start = wall_clock_.at(launch.attempt.start - session_.clock_offset());
  auto spawn = describe_process(launch, rank, hardware_, instance_, start);
  spawn.output.credit_bytes = output_credit(hardware_.info.capacity);
  return spawn;
}

void Worker::on_launch(Launch& launch, Outbox& out) {
  const auto id = launch.attempt.id;
  const auto& parts = launch.attempt.parts;
  const auto part = std::ranges::find(parts, hardware_.info.id, &Part::worker);
  if (part == parts.end() || tasks_.contains(id)) return;
  auto& task = tasks_[id];
  task.rank = static_cast<std::uint32_t>(part - parts.begin());
  task.fail_fast = launch.program.options->fail_fast;
  auto spawn = describe(launch, task.rank);
  task.attempt = std::move(launch.attempt);
  if (lifetime_.is_leaving()) {
    task.result = Result{.outcome = Outcome::unstarted, .end = now_};
    report_progress(task);
    return;
  }
  if (spawn.takes_input) ask_for_input(task);
  // The command of an elastic child is placed as a task, but keeps no room.
  task.has_vacated = task.attempt.child != InstanceId{} && !task.attempt.is_lease();
  if (task.has_vacated) report_.add_vacated(id, now_);
  ++running_;
  last_busy_ = now_;
  out.send(Role::launcher, ToKeeper{id, std::move(spawn)});
}

void Worker::on_new_allocation(Attempt& attempt, Outbox& out) {
  auto* task = find(attempt.id);
  if (task == nullptr || attempt.part_on(hardware_.info.id) == nullptr) return;
  task->attempt = std::move(attempt);
  // The instance may not have heard yet that successors have taken over the allocation.
  const auto parts = task->attempt.parts;
  while (auto* successor = task->successor ? find(*task->successor) : nullptr) {
    task = successor;
    task->attempt.parts = parts;
  }
  confine(*task, out);
}

void Worker::on_new_limit(AttemptId attempt, Duration limit, Outbox& out) {
  if (auto* task = find(attempt)) {
    task->attempt.request.limit = limit;
    out.send(Role::launcher, ToKeeper{attempt, SetLimit{limit}});
  } else {
    successors_.change_limit(attempt, limit);
  }
}

void Worker::confine(Task& task, Outbox& out) const {
  if (task.result) return;
  task.was_confined = true;
  auto bounds = bounds_of(task.attempt, hardware_);
  if (bounds.cpus.empty() && !task.attempt.is_lease()) bounds.cpus = hardware_.info.cpus;
  out.send(Role::launcher, ToKeeper{task.attempt.id, std::move(bounds)});
}

void Worker::ask_for_input(Task& task) {
  if (task.result) return;
  if (const auto wanted = task.input.ask(task.attempt)) report_.add_input_wanted(*wanted, now_);
}

void Worker::on_input(Input& input, Outbox& out) {
  auto* task = find(input.place.attempt);
  if (task == nullptr || !task->input.accept(input)) return;
  out.send(Role::launcher, ToKeeper{input.place.attempt, Feed{std::move(input.bytes)}});
}

void Worker::on_keeper_event(FromKeeper& event, Outbox& out) {
  if (std::holds_alternative<Recalled>(event.event)) on_recalled();
  if (const auto* news = std::get_if<CacheNews>(&event.event)) report_.add_cache_news(*news, now_);
  if (event.costs) report_.add_costs(*event.costs);
  if (auto result = policy_.on_keeper_event(event))
    report_.add_policy_result(std::move(*result), now_);
  auto* task = find(event.attempt);
  if (task == nullptr || task->result) return;
  last_busy_ = now_;
  handle(
      event.event, [&](const Fed&) { ask_for_input(*task); },
      [&](const Vacated&) {
        task->has_vacated = true;
        report_.add_vacated(event.attempt, now_);
      },
      [&](Printed& printed) {
        task->output.add({.attempt = event.attempt,
                          .task = task->attempt.task,
                          .worker = hardware_.info.id,
                          .rank = task->rank,
                          .stream = printed.stream,
                          .bytes = share(std::move(printed.bytes))});
      },
      [&](Result& result) {
        if (lifetime_.is_leaving()) count_as_stopped(result);
        task->result = std::move(result);
        ROTA_ASSERT(running_ > 0);
        --running_;
        if (event.successor) on_successor_started(*task, *event.successor, out);
        failures_in_a_row_ = task->result->is_failure() ? failures_in_a_row_ + 1 : 0;
        if (failures_in_a_row_ >= (task->fail_fast ? 1 : most_failures_with_successors))
          recall_successors(out);
        lifetime_.renew_patience(now_);
      });
  report_progress(*task);
}

void Worker::report_progress(Task& task) {
  if (session_.phase() != Phase::in_session || task.is_reported) return;
  report_.add_output(task.output, now_);
  if (!task.result || !task.output.all_sent()) return;
  task.is_reported = true;
  Report::Exit exit{
      .attempt = task.attempt.id, .result = *task.result, .successor = task.successor};
  exit.result.end += session_.clock_offset();
  // While plenty of successors are queued, nothing that the instance would do is urgent.
  const bool can_wait = exit.successor && successors_.has_plenty();
  report_.add_exit(std::move(exit), !can_wait, now_);
}

void Worker::on_successors(std::vector<Launch>& successors, Outbox& out) {
  if (successors.empty()) return;
  if (lifetime_.is_leaving() || failures_in_a_row_ >= most_failures_with_successors ||
      successors_.is_being_recalled() || !runs_task_with(successors.front().attempt.request)) {
    for (const auto& launch : successors) report_.add_returned(launch.attempt.id, now_);
    return;
  }
  for (auto& launch : successors) {
    auto spawn = describe(launch, 0);
    spawn.successor = true;
    const auto id = launch.attempt.id;
    successors_.add({.attempt = std::move(launch.attempt), .fail_fast = spawn.fail_fast}, now_);
    out.send(Role::launcher, ToKeeper{id, std::move(spawn)});
  }
}

void Worker::on_successor_started(Task& task, AttemptId successor, Outbox& out) {
  ROTA_ASSERT(task.result.has_value());
  auto taken = successors_.take(successor, now_);
  if (!taken) return;
  auto& next = tasks_[successor];
  next.fail_fast = taken->fail_fast;
  next.attempt = std::move(taken->attempt);
  next.attempt.parts = task.attempt.parts;
  next.attempt.start = task.result->end + session_.clock_offset();
  ++running_;
  if (session_.phase() == Phase::in_session) task.successor = successor;
  // The keeper started the successor with the limit it was queued with, and on the cores that the
  // keeper knew of then.
  if (taken->has_new_limit)
    out.send(Role::launcher, ToKeeper{successor, SetLimit{next.attempt.request.limit}});
  if (task.was_confined) confine(next, out);
  if (lifetime_.is_leaving())
    out.send(Role::launcher, ToKeeper{successor, Terminate{lifetime_.is_urgent()}});
}

void Worker::recall_successors(Outbox& out) {
  if (successors_.begin_recall())
    out.send(Role::launcher, ToKeeper{.order = Recall{hardware_.successor_queue}});
}

void Worker::on_recalled() {
  for (const auto attempt : successors_.finish_recall()) {
    if (session_.phase() == Phase::in_session) report_.add_returned(attempt, now_);
  }
  report_.send_by(now_);
}

bool Worker::runs_task_with(const Request& request) const {
  return std::any_of(tasks_.rbegin(), tasks_.rend(), [&](const auto& entry) {
    return !entry.second.result && entry.second.attempt.request == request;
  });
}

const Attempt* Worker::find_attempt(AttemptId id) const {
  const auto found = tasks_.find(id);
  return found == tasks_.end() ? nullptr : &found->second.attempt;
}

TimePoint Worker::limit_of(AttemptId id) const {
  const auto& attempt = existing(tasks_, id).attempt;
  return after(attempt.start - session_.clock_offset(), attempt.request.limit);
}

bool Worker::awaits_its_instance() const {
  return !lifetime_.is_leaving() &&
         (session_.phase() == Phase::offline || session_.phase() == Phase::greeting);
}

void Worker::on_grant(AttemptId lease, const Slice& more, Outbox& out) {
  auto* task = find(lease);
  if (task == nullptr || task->attempt.lease != LeaseKind::elastic) return;
  task->attempt.change_lease(more, 1);
  confine(*task, out);
}

// This changes what a `Hello` has said, so a session that is opening begins again.
void Worker::shrink_lease(AttemptId lease, const Slice& given_back, TimePoint now, Outbox& out) {
  now_ = last_busy_ = now;
  existing(tasks_, lease).attempt.change_lease(given_back, -1);
  report_.add_given_back(lease, given_back, now);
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
  recall_successors(out);  // Each successor would inherit the old bounds of the task before it.
  for (auto& [id, task] : tasks_) confine(task, out);
}

Worker::Task* Worker::find(AttemptId attempt) {
  const auto found = tasks_.find(attempt);
  return found == tasks_.end() ? nullptr : &found->second;
}

// A slice lives as long as its lease does, so its heartbeats only find lost messages. They become
// rare while it holds nothing or nothing happens, and an idle child then costs next to nothing.
Duration Worker::heartbeat() const {
  constexpr Duration longest = std::chrono::seconds{30};
  const auto usual = instance_.worker_settings.heartbeat;
  if (!hardware_.slice || lifetime_.is_leaving()) return usual;
  if (tasks_.empty()) return std::max(usual, longest);
  return std::clamp(8 * (now_ - last_busy_), usual, std::max(usual, longest));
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
  recall_successors(out);
  report_.send_by(now_);
  for (auto& [id, task] : tasks_) {
    if (task.result) {
      count_as_stopped(*task.result);
    } else {
      out.send(Role::launcher, ToKeeper{id, Terminate{lifetime_.is_urgent()}});
    }
  }
  report_.count_losses_as_stopped();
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
  if (session_.phase() == Phase::gone || running_ > 0 || policy_.is_running() ||
      successors_.is_being_recalled())
    return never;
  const bool has_patience = now_ < lifetime_.quit_deadline();
  if (!tasks_.empty() && has_patience) return lifetime_.quit_deadline();
  if (session_.phase() == Phase::in_session) send_report(out);
  if (hardware_.slice && tasks_.empty()) {
    if (session_.phase() != Phase::parting) session_.begin_parting();
    if (session_.is_call_due(now_)) send_goodbye(out);
    if (has_patience && !is_orphan_)
      return std::min(session_.next_call(), lifetime_.quit_deadline());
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
