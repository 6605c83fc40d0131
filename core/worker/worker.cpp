#include "core/worker/worker.hpp"

#include <algorithm>
#include <utility>

#include "core/model/text.hpp"

namespace rota::worker {
namespace {

using namespace std::chrono_literals;

constexpr Duration at_once{};
/// News that frees nothing waits this long for more to travel with.
constexpr Duration report_delay = 25ms;
constexpr std::size_t large_report_bytes = std::size_t{1} << 20U;
constexpr Duration greeting_interval = 500ms;
/// After this many failures in a row, the instance must judge whether the worker gets more.
constexpr std::int64_t most_failures_with_successors = 3;
/// After its tasks have ended, a worker that leaves waits this long for their results to be taken.
constexpr Duration leaving_patience = 5s;

/// Whoever tells a worker to leave often signals its keepers and tasks too, and those may be
/// quicker. So the news of a lost task waits this long, in case the worker's own signal is on its
/// way.
constexpr Duration loss_report_delay = 250ms;

/// A task that went with a leaving worker was stopped, which does not count among its losses.
void count_as_stopped(Result& result) {
  if (result.outcome == Outcome::lost) result.outcome = Outcome::stopped;
}

/// How much unconfirmed output a task may have before its writes block.
std::uint64_t output_credit(const Resources& capacity) {
  constexpr std::int64_t mib = std::int64_t{1} << 20U;
  const auto cpus = std::max<std::int64_t>(capacity.cpus_milli / whole, 1);
  return static_cast<std::uint64_t>(std::clamp(512 * mib / cpus, 4 * mib, 64 * mib));
}

}  // namespace

void Worker::on_message(Envelope& envelope, TimePoint now, Outbox& out) {
  if (phase_ == Phase::gone) return;
  now_ = now;
  handle(
      envelope.message, [&](FromKeeper& event) { on_keeper_event(event, out); },
      [&](Orders& orders) { on_orders(orders, out); },
      [&](Welcome& welcome) { on_welcome(welcome, out); },
      [&](const Rejected& rebuff) { on_rebuff(rebuff, out); }, [&](const Leave&) { leave(out); },
      [&](const Connected&) {
        if (phase_ != Phase::disowned) open_session(out);
      },
      [&](const Disconnected&) {
        if (phase_ == Phase::in_session) out.notice("lost the instance; running tasks go on");
        if (phase_ != Phase::disowned) phase_ = Phase::offline;
        recall_successors(out);
      },
      [&](const Failure& failure) {
        on_rebuff({session_, Rejected::Kind::refused, failure.message}, out);
      });
}

TimePoint Worker::on_idle(TimePoint now, Outbox& out) {
  now_ = now;
  if (phase_ == Phase::disowned && processes_ == 0) {
    tasks_.clear();
    open_session(out);
  }
  auto wake = leave_if_due(out);
  if (leave_by_) wake = continue_leaving(out);
  if (phase_ == Phase::greeting) {
    // Not before it knows all that has started.
    if (successors_.is_being_recalled()) return wake;
    if (now >= last_greeted_ + greeting_interval || now < last_greeted_) greet(out);
    wake = std::min(wake, last_greeted_ + greeting_interval);
  } else if (phase_ == Phase::in_session) {
    if (now >= successors_.expiry()) recall_successors(out);
    report_within(instance_.terms.heartbeat);
    if (now >= report_due_) send_report(out);
    wake = std::min({wake, report_due_, successors_.expiry()});
  }
  return wake;
}

void Worker::open_session(Outbox& out) {
  phase_ = Phase::greeting;
  ++session_;
  sent_ = received_ = {};
  recall_successors(out);
  report_ = {};
  first_greeted_ = now_;
  last_greeted_ = now_ - greeting_interval;
}

Duration Worker::time_left() const {
  const auto ends = after(born_.value_or(now_), hardware_.lifetime);
  return ends == never ? endless : std::max(ends - now_, Duration{});
}

void Worker::greet(Outbox& out) {
  last_greeted_ = now_;
  Hello hello{session_, hardware_.info, {}, time_left()};
  for (const auto& [id, task] : tasks_)
    hello.held.push_back({task.attempt, task.result.has_value()});
  out.send(Role::resource, std::move(hello));
}

void Worker::on_welcome(Welcome& welcome, Outbox& out) {
  if (phase_ != Phase::greeting || welcome.session != session_) return;
  phase_ = Phase::in_session;
  // The instance read its clock between the greeting and now. If not by this clock, the two differ.
  clock_offset_ = welcome.now - std::clamp(welcome.now, std::min(first_greeted_, now_), now_);
  instance_ = std::move(welcome);
  out.notice("joined as " + printable(instance_.name) + ", with " +
             resources_text(hardware_.info.capacity));
  if (leave_by_) report_within(at_once);
  if (has_cached_) {
    report_.cache = cache_;
    report_within(at_once);
  }
  for (auto& [id, task] : tasks_) {
    if (task.vacated && !task.result) report_vacated(task);
    task.output.rewind();
    task.reported = false;
    task.successor.reset();
    if (task.wants_input) want_input(task);
    advance(task);
  }
}

void Worker::on_rebuff(const Rejected& rebuff, Outbox& out) {
  if (rebuff.session != session_ || phase_ == Phase::disowned) return;
  // It answers a greeting. If that has since been welcomed, to obey would be to forget tasks that
  // the instance counts on, and it would then start them again as if they had never run.
  if (rebuff.kind == Rejected::Kind::disowned && phase_ != Phase::greeting) return;
  if (rebuff.kind == Rejected::Kind::rejoin) {
    open_session(out);
  } else if (rebuff.kind == Rejected::Kind::refused) {
    phase_ = Phase::gone;
    out.send(Role::process, Quit{1, rebuff.message});
  } else {
    out.notice("the instance gave up on this worker's tasks; ending them");
    phase_ = Phase::disowned;
    for (const auto& [id, task] : tasks_) {
      if (!task.result) out.send(Role::launcher, ToKeeper{id, Terminate{true}});
    }
  }
}

void Worker::on_orders(Orders& orders, Outbox& out) {
  if (phase_ != Phase::in_session || orders.session != session_) return;
  const auto arrival = received_.accept(orders.sequence);
  if (arrival == Sequence::Arrival::gap) open_session(out);
  if (arrival != Sequence::Arrival::next) return;

  if (orders.slice) on_slice(*orders.slice, out);
  for (auto& attempt : orders.regrants) on_regrant(attempt, out);
  for (auto& launch : orders.launches) start(launch, out);
  line_up(orders.successors, out);
  if (orders.recall) recall_successors(out);
  for (const auto attempt : orders.stops) out.send(Role::launcher, ToKeeper{attempt, Terminate{}});
  for (const auto& [attempt, limit] : orders.limits) on_new_limit(attempt, limit, out);
  for (auto& input : orders.input) on_input(input, out);
  for (const auto& receipt : orders.receipts) {
    auto* task = find(receipt.attempt);
    if (task == nullptr) continue;
    const auto freed = task->output.confirm(receipt.sequence);
    if (!task->result) out.send(Role::launcher, ToKeeper{receipt.attempt, Credit{freed}});
    advance(*task);
  }
  for (const auto attempt : orders.recorded) {
    const auto* task = find(attempt);
    if (task != nullptr && task->result) tasks_.erase(attempt);
    last_busy_ = now_;
  }
  if (orders.terms) instance_.terms = *orders.terms;
  if (!orders.dismissed) return;
  out.notice("the instance has been stopped; leaving");
  leave(out);
}

Spawn Worker::describe(const Launch& launch, std::uint32_t rank) const {
  auto spawn = describe_process(launch, rank, hardware_, instance_, time_left());
  if (resized_ && spawn.cpus.empty()) spawn.cpus = hardware_.info.cpus;
  spawn.credit_bytes = output_credit(hardware_.info.capacity);
  return spawn;
}

void Worker::start(Launch& launch, Outbox& out) {
  const auto id = launch.attempt.id;
  const auto& parts = launch.attempt.parts;
  const auto part = std::ranges::find(parts, hardware_.info.id, &Part::worker);
  if (part == parts.end() || tasks_.contains(id)) return;
  auto& task = tasks_[id];
  task.rank = static_cast<std::uint32_t>(part - parts.begin());
  task.fail_fast = launch.program.options->fail_fast;
  auto spawn = describe(launch, task.rank);
  task.attempt = std::move(launch.attempt);
  if (leave_by_) {
    task.result = Result{.outcome = Outcome::unstarted, .end = now_};
    advance(task);
    return;
  }
  if (spawn.takes_input) want_input(task);
  ++processes_;
  out.send(Role::launcher, ToKeeper{id, std::move(spawn)});
}

void Worker::on_slice(const Slice& slice, Outbox& out) {
  const bool moves = slice.cpus != hardware_.info.cpus;
  hardware_.info.become(slice);
  if (!moves) return;
  resized_ = true;
  recall_successors(out);  // Each would inherit the cores of the one before.
  for (auto& [id, task] : tasks_) confine(task, out);
}

void Worker::on_regrant(Attempt& attempt, Outbox& out) {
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
  const auto& info = hardware_.info;
  const auto& part = *task.attempt.part_on(info.id);
  const auto cpus = info.cpus_of(part.cores);
  out.send(Role::launcher, ToKeeper{task.attempt.id, Confine{cpus.empty() ? info.cpus : cpus,
                                                             task.attempt.request.each.mem_bytes,
                                                             gpu_names(info, part.gpus)}});
}

void Worker::want_input(Task& task) {
  task.wants_input = !task.input_closed && !task.result;
  if (!task.wants_input) return;
  report_.wants.push_back({task.attempt.task.job, task.attempt.id, task.input_offset});
  report_within(at_once);
}

void Worker::on_input(Input& input, Outbox& out) {
  auto* task = find(input.place.attempt);
  if (task == nullptr || !task->wants_input || input.place.offset != task->input_offset) return;
  task->wants_input = false;
  task->input_closed = input.bytes.empty();
  task->input_offset += input.bytes.size();
  out.send(Role::launcher, ToKeeper{input.place.attempt, Feed{std::move(input.bytes)}});
}

void Worker::on_keeper_event(FromKeeper& event, Outbox& out) {
  if (std::holds_alternative<Recalled>(event.event)) on_recalled();
  if (const auto* news = std::get_if<CacheNews>(&event.event)) on_cache_news(*news);
  auto* task = find(event.attempt);
  if (task == nullptr || task->result) return;
  handle(
      event.event, [&](const Fed&) { want_input(*task); },
      [&](const Vacated&) { report_vacated(*task); },
      [&](Printed& printed) {
        task->output.add({.attempt = event.attempt,
                          .task = task->attempt.task,
                          .worker = hardware_.info.id,
                          .rank = task->rank,
                          .stream = printed.stream,
                          .bytes = share(std::move(printed.bytes))});
      },
      [&](Result& result) {
        if (leave_by_) count_as_stopped(result);
        task->result = std::move(result);
        --processes_;
        if (event.successor) hand_over(*task, *event.successor, out);
        failures_in_a_row_ = task->result->is_failure() ? failures_in_a_row_ + 1 : 0;
        if (failures_in_a_row_ >= (task->fail_fast ? 1 : most_failures_with_successors))
          recall_successors(out);
        if (leave_by_) leave_by_ = now_ + leaving_patience;
      });
  advance(*task);
}

void Worker::report_vacated(Task& task) {
  task.vacated = true;
  report_.vacated.push_back(task.attempt.id);
  report_within(at_once);
}

void Worker::on_cache_news(const CacheNews& news) {
  has_cached_ = true;
  auto& unsent = report_.cache ? *report_.cache : report_.cache.emplace();
  unsent.bytes = cache_.bytes = news.bytes;
  for (const auto& [key, bytes] : news.inputs) {
    unsent.inputs[key] = bytes;
    bytes > 0 ? void(cache_.inputs[key] = bytes) : void(cache_.inputs.erase(key));
  }
  report_within(report_delay);
}

void Worker::advance(Task& task) {
  if (phase_ != Phase::in_session || task.reported) return;
  if (const auto bytes = task.output.send(report_.output); bytes > 0) {
    report_bytes_ += bytes;
    report_within(report_bytes_ < large_report_bytes ? report_delay : at_once);
  }
  if (!task.result || !task.output.all_sent()) return;
  task.reported = true;
  Report::Exit exit{task.attempt.id, *task.result, task.successor};
  exit.result.end += clock_offset_;
  // A well-stocked worker can take its time: nothing that the instance would do is urgent.
  const bool stocked = exit.successor && successors_.is_well_stocked();
  const auto delay = stocked ? report_delay : at_once;
  report_within(exit.result.outcome == Outcome::lost ? loss_report_delay : delay);
  report_.exits.push_back(std::move(exit));
}

void Worker::line_up(std::vector<Launch>& successors, Outbox& out) {
  if (successors.empty()) return;
  if (leave_by_ || failures_in_a_row_ >= most_failures_with_successors ||
      successors_.is_being_recalled() || !runs(successors.front().attempt.request)) {
    for (const auto& launch : successors) report_.returned.push_back(launch.attempt.id);
    report_within(at_once);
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

void Worker::hand_over(Task& task, AttemptId successor, Outbox& out) {
  auto taken = successors_.take(successor, now_);
  if (!taken) return;
  auto& next = tasks_[successor];
  next.fail_fast = taken->fail_fast;
  next.attempt = std::move(taken->attempt);
  next.attempt.parts = task.attempt.parts;
  next.attempt.start = task.result.value_or(Result{}).end + clock_offset_;
  ++processes_;
  if (phase_ == Phase::in_session) task.successor = successor;
  // The keeper took the successor as it was lined up, and on the cores that it knew of by then.
  if (taken->has_new_limit)
    out.send(Role::launcher, ToKeeper{successor, SetLimit{next.attempt.request.limit}});
  if (task.was_confined) confine(next, out);
  if (leave_by_) out.send(Role::launcher, ToKeeper{successor, Terminate{leaves_at_once_}});
}

void Worker::recall_successors(Outbox& out) {
  if (successors_.begin_recall()) out.send(Role::launcher, ToKeeper{{}, Recall{}});
}

void Worker::on_recalled() {
  for (const auto attempt : successors_.finish_recall()) {
    if (phase_ == Phase::in_session) report_.returned.push_back(attempt);
  }
  report_within(at_once);
}

bool Worker::runs(const Request& request) const {
  return std::any_of(tasks_.rbegin(), tasks_.rend(), [&](const auto& entry) {
    return !entry.second.result && entry.second.attempt.request == request;
  });
}

Worker::Task* Worker::find(AttemptId attempt) {
  const auto found = tasks_.find(attempt);
  return found == tasks_.end() ? nullptr : &found->second;
}

void Worker::send_report(Outbox& out) {
  report_.session = session_;
  report_.sequence = sent_.take();
  if (leave_by_) {
    report_.presence = tasks_.empty() ? Report::Presence::gone : Report::Presence::leaving;
  }
  out.send(Role::resource, std::exchange(report_, {}));
  report_bytes_ = 0;
  report_due_ = now_ + instance_.terms.heartbeat;
}

void Worker::leave(Outbox& out) {
  leaves_at_once_ = leave_by_.has_value();
  leave_by_ = now_ + leaving_patience;
  recall_successors(out);
  report_within(at_once);
  for (auto& [id, task] : tasks_) {
    if (task.result) {
      count_as_stopped(*task.result);
    } else {
      out.send(Role::launcher, ToKeeper{id, Terminate{leaves_at_once_}});
    }
  }
  for (auto& exit : report_.exits) count_as_stopped(exit.result);
}

TimePoint Worker::leave_if_due(Outbox& out) {
  if (!born_) born_ = last_busy_ = now_;
  const auto ends = after(*born_, hardware_.lifetime);
  // It never gives up a result that it still holds, however long the instance is away.
  const auto due =
      std::min(ends, tasks_.empty() ? after(last_busy_, hardware_.idle_timeout) : never);
  if (now_ < due || leave_by_) return due;
  out.notice(due == ends ? "its lifetime is over; leaving"
                         : "idle for " + duration_text(hardware_.idle_timeout) + "; leaving");
  leave(out);
  return never;
}

TimePoint Worker::continue_leaving(Outbox& out) {
  if (phase_ == Phase::gone || processes_ > 0 || successors_.is_being_recalled()) return never;
  if (!tasks_.empty() && now_ < leave_by_) return leave_by_.value_or(never);
  if (phase_ == Phase::in_session) send_report(out);
  phase_ = Phase::gone;
  out.send(Role::process, Quit{});
  return never;
}

}  // namespace rota::worker
