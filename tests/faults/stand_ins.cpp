#include "tests/faults/stand_ins.hpp"

#include <algorithm>

#include "core/model/assert.hpp"
#include "transport/wire.hpp"

namespace rota::test {
namespace {

using namespace std::chrono_literals;

Result unstarted(DiskProblem problem, TimePoint now) {
  return {
      .outcome = Outcome::unstarted, .end = now, .staged = share(Staged{.disk_problem = problem})};
}

}  // namespace

void Keepers::on_message(Envelope& envelope, TimePoint now, Outbox& out) {
  const auto& [attempt, order] = std::get<ToKeeper>(envelope.message);
  if (const auto* spawn = std::get_if<Spawn>(&order)) {
    on_spawn(attempt, *spawn, now, out);
  } else if (const auto* recall = std::get_if<Recall>(&order)) {
    successors_.erase(recall->successor_queue);
    out.send(worker_, FromKeeper{.event = Recalled{recall->successor_queue}});
  } else if (std::holds_alternative<Terminate>(order)) {
    on_terminate(attempt, now, out);
  } else if (const auto* change = std::get_if<SetLimit>(&order)) {
    if (running_.contains(attempt)) running_.at(attempt).request.limit = change->limit;
    if (stager_) stager_->set_limit(attempt, change->limit);
  }
}

void Keepers::check_invariants() const {
  if (stager_) stager_->check_invariants();
}

void Keepers::on_spawn(AttemptId attempt, const Spawn& spawn, TimePoint now, Outbox& out) {
  if (stager_ && spawn.sandbox) {
    ROTA_ASSERT(!spawn.successor);
    stager_->add(attempt, spawn, now);
  } else if (spawn.successor) {
    successors_[spawn.successor_queue].emplace_back(attempt, spawn);
  } else {
    start(attempt, spawn, now, out);
  }
}

void Keepers::on_terminate(AttemptId attempt, TimePoint now, Outbox& out) {
  if (running_.contains(attempt)) {
    auto& task = running_.at(attempt);
    task.exit_code.reset();
    task.natural_end = std::min(task.natural_end, now + 1ms * dice_.from(0, 300));
  } else if (stager_ && stager_->cancel(attempt)) {
    out.send(worker_, FromKeeper{attempt, unstarted(DiskProblem::none, now)});
  }
}

void Keepers::run_stager(TimePoint now, Outbox& out) {
  for (const auto& [attempt, spawn] : stager_->advance(now)) {
    if (spawn) {
      start(attempt, *spawn, now, out);
    } else {
      out.send(worker_, FromKeeper{attempt, unstarted(DiskProblem::crowded, now)});
    }
  }
  for (auto& news : stager_->take_news()) out.send(worker_, FromKeeper{.event = std::move(news)});
}

void Keepers::start(AttemptId attempt, const Spawn& spawn, TimePoint now, Outbox& out) {
  auto words = split_words(spawn.command);
  std::erase(words, "--");  // That comes before a child's command.
  const int rank = spawn.environment.find("ROTA_RANK=0") == Words::npos ? 1 : 0;
  constexpr std::string_view variable{"\0ATTEMPT=", 9};
  const auto environment = '\0' + spawn.environment;
  const auto machine = worker_.id >> sibling_bits;
  observed_.processes.push_back(
      {.task = std::string{words.at(0)},
       .attempt = std::stoull(environment.substr(environment.find(variable) + variable.size())),
       .worker = machine,
       .rank = rank,
       .cpus = spawn.request.each.cpus_milli / whole * whole,
       .start = now.time_since_epoch().count()});
  const bool is_bad = machine == observed_.bad_worker && !observed_.is_bad_worker_repaired;
  const int exit_code = is_bad || dice_.one_in(std::stoi(std::string{words.at(1)}))
                            ? static_cast<int>(dice_.from(1, 99))
                            : 0;
  const auto runtime = is_bad ? Duration{} : spawn.runtime * dice_.from(0, 200) / 100;
  const Running task{.entry = observed_.processes.size() - 1,
                     .request = spawn.request,
                     .natural_end = now + 1ms + runtime,
                     .exit_code = exit_code,
                     .has_sandbox = spawn.sandbox != nullptr,
                     .fail_fast = spawn.fail_fast,
                     .start = now,
                     .successor_queue = spawn.successor_queue};
  running_[attempt] = task;
  print(attempt, task, out);
}

void Keepers::print(AttemptId attempt, const Running& task, Outbox& out) {
  if (dice_.one_in(2)) return;
  const auto text = std::to_string(dice_.from(0, 999'999)) + "\n";
  observed_.processes[task.entry].output += text;
  out.send(worker_, FromKeeper{attempt, Printed{Stream::out, text}});
}

TimePoint Keepers::on_idle(TimePoint now, Outbox& out) {
  end_tasks(now, out);
  while (!sending_.empty() && sending_.begin()->first <= now) {
    auto result = std::move(sending_.extract(sending_.begin()).mapped());
    if (stager_) stager_->remove_sandbox(result.attempt);
    out.send(worker_, std::move(result));
  }
  if (stager_) run_stager(now, out);
  auto wake = stager_ ? stager_->next_step() : never;
  for (const auto& [attempt, task] : running_) wake = std::min(wake, task.end());
  return std::min(wake, sending_.empty() ? never : sending_.begin()->first);
}

void Keepers::end_tasks(TimePoint now, Outbox& out) {
  for (;;) {
    const auto next = std::ranges::min_element(
        running_, {}, [](const auto& entry) { return entry.second.end(); });
    if (next == running_.end() || next->second.end() > now) return;
    auto node = running_.extract(next);
    auto& task = node.mapped();
    print(node.key(), task, out);
    auto& process = observed_.processes[task.entry];
    process.end = now.time_since_epoch().count();
    const bool is_timed_out = task.exit_code && task.end() < task.natural_end;
    if (is_timed_out) task.exit_code.reset();
    process.exit_code = task.exit_code;
    const auto cut_short = is_timed_out ? Outcome::timeout : Outcome::stopped;
    // The root gives a child's attempt an id of its own, so the message carries the process's.
    Result result{.outcome = task.exit_code ? Outcome::exited : cut_short,
                  .exit_code = task.exit_code.value_or(143),
                  .message = std::to_string(process.attempt),
                  .end = now,
                  .printed = {process.output.size(), 0}};
    result.peak_mem_bytes = std::int64_t{1} << dice_.from(20, 31);
    if (task.has_sandbox) {
      if (stager_) {
        stager_->on_vacated(node.key());
        result.staged = share(Staged{});
      }
      if (vacates_before_result(result)) out.send(worker_, FromKeeper{node.key(), Vacated{}});
      sending_.emplace(now + 1ms * dice_.from(0, dice_.among({5, 1000})),
                       FromKeeper{node.key(), result});
      continue;
    }
    auto& successors = successors_[task.successor_queue];
    const bool starts_successor = task.exit_code && !(task.fail_fast && task.exit_code != 0) &&
                                  !successors.empty() &&
                                  successors.front().second.may_follow(task.request);
    out.send(worker_,
             FromKeeper{node.key(), result,
                        starts_successor ? std::optional{successors.front().first} : std::nullopt});
    if (!starts_successor) continue;
    start(successors.front().first, successors.front().second, now, out);
    successors.pop_front();
  }
}

void RetryingClient::on_message(Envelope& envelope, TimePoint /*now*/, Outbox& /*out*/) {
  if (std::holds_alternative<Connected>(envelope.message)) resend_at_ = {};
  if (requests_.empty() || envelope.request != number_) return;
  const auto* failure = std::get_if<Failure>(&envelope.message);
  const auto says = [&](const char* words) {
    return failure->message.find(words) != std::string::npos;
  };
  if (failure != nullptr && (says("journal.db") || says("File too large"))) return;
  if (failure != nullptr && awaits_children_ &&
      (says(" has ended") || says("has no child") || says("that child ended")))
    return;
  const auto pending = std::move(requests_.front());
  requests_.pop_front();
  ++number_;
  resend_at_ = {};
  pending.on_reply(envelope.message);
}

TimePoint RetryingClient::on_idle(TimePoint now, Outbox& out) {
  constexpr Duration interval = 300ms;
  if (requests_.empty()) return now + interval;
  if (now < resend_at_) return resend_at_;
  auto& pending = requests_.front();
  if (!pending.request) pending.request = pending.make();
  const auto addressee = is_one_of<ListChildren>(*pending.request)  ? Role::child_router
                         : is_one_of<ListWorkers>(*pending.request) ? Role::resource
                                                                    : Role::queue;
  Envelope envelope{
      .from = self_, .to = {addressee}, .request = number_, .message = *pending.request};
  if (pending.at != "/")
    envelope = {self_,
                {Role::child_router},
                number_,
                Relay{.path = pending.at, .frame = transport::to_frame(envelope)}};
  out.envelopes().push_back(std::move(envelope));
  if (auto* submit = std::get_if<Submit>(&*pending.request)) submit->repeat = true;
  resend_at_ = now + interval;
  return resend_at_;
}

}  // namespace rota::test
