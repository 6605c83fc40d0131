#include "tests/faults/cast.hpp"

#include <algorithm>

namespace rota::test {

using namespace std::chrono_literals;

void Keepers::on_message(Envelope& envelope, TimePoint now, Outbox& out) {
  const auto& [attempt, order] = std::get<ToKeeper>(envelope.message);
  if (supervise_ && supervise_(std::get<ToKeeper>(envelope.message))) return;
  if (const auto* spawn = std::get_if<Spawn>(&order)) {
    spawn->successor ? void(successors_.emplace_back(attempt, *spawn))
                     : start(attempt, *spawn, now, out);
  } else if (std::holds_alternative<Recall>(order)) {
    successors_.clear();
    out.send(worker_, FromKeeper{{}, Recalled{}});
  } else if (std::holds_alternative<Terminate>(order) && running_.contains(attempt)) {
    auto& task = running_.at(attempt);
    task.exit_code.reset();
    task.natural_end = std::min(task.natural_end, now + 1ms * dice_.from(0, 300));
  } else if (const auto* change = std::get_if<SetLimit>(&order);
             change != nullptr && running_.contains(attempt)) {
    running_.at(attempt).request.limit = change->limit;
  }
}

void Keepers::start(AttemptId attempt, const Spawn& spawn, TimePoint now, Outbox& out) {
  const auto words = split_words(spawn.command);
  const int rank = spawn.environment.find("ROTA_RANK=0") == Words::npos ? 1 : 0;
  ledger_.processes.push_back({std::string{words.at(0)}, raw(attempt) + (instance_ << 52U),
                               machine_.id, rank, spawn.request.each.cpus_milli,
                               now.time_since_epoch().count()});
  const bool is_bad = machine_.id == ledger_.bad_worker;
  const int exit_code = is_bad || dice_.one_in(std::stoi(std::string{words.at(1)}))
                            ? static_cast<int>(dice_.from(1, 99))
                            : 0;
  const auto runtime = is_bad ? Duration{} : spawn.runtime * dice_.from(0, 200) / 100;
  const Running task{ledger_.processes.size() - 1,
                     spawn.request,
                     now + 1ms + runtime,
                     exit_code,
                     spawn.sandbox != nullptr,
                     spawn.fail_fast,
                     now};
  print(attempt, running_[attempt] = task, out);
}

void Keepers::die(TimePoint now) {
  for (const auto& [attempt, task] : running_)
    ledger_.processes[task.entry].end = now.time_since_epoch().count();
}

void Keepers::print(AttemptId attempt, const Running& task, Outbox& out) {
  if (dice_.one_in(2)) return;
  const auto text = std::to_string(dice_.from(0, 999'999)) + "\n";
  ledger_.processes[task.entry].output += text;
  out.send(worker_, FromKeeper{attempt, Printed{Stream::out, text}});
}

TimePoint Keepers::on_idle(TimePoint now, Outbox& out) {
  const auto next_end = end_tasks(now, out);
  while (!sending_.empty() && sending_.begin()->first <= now)
    out.send(worker_, std::move(sending_.extract(sending_.begin()).mapped()));
  return std::min(next_end, sending_.empty() ? never : sending_.begin()->first);
}

TimePoint Keepers::end_tasks(TimePoint now, Outbox& out) {
  for (;;) {
    const auto next = std::ranges::min_element(
        running_, {}, [](const auto& entry) { return entry.second.end(); });
    if (next == running_.end() || next->second.end() > now)
      return next == running_.end() ? never : next->second.end();
    auto node = running_.extract(next);
    auto& task = node.mapped();
    print(node.key(), task, out);
    auto& process = ledger_.processes[task.entry];
    process.end = now.time_since_epoch().count();
    const bool is_timed_out = task.exit_code && task.end() < task.natural_end;
    if (is_timed_out) task.exit_code.reset();
    process.exit_code = task.exit_code;
    const auto cut_short = is_timed_out ? Outcome::timeout : Outcome::stopped;
    Result result{task.exit_code ? Outcome::exited : cut_short,
                  task.exit_code.value_or(143),
                  std::to_string(process.attempt),  // The root has its own id for a child's.

                  now,
                  {process.output.size(), 0}};
    result.peak_mem_bytes = std::int64_t{1} << dice_.from(20, 31);
    if (task.has_sandbox) {
      out.send(worker_, FromKeeper{node.key(), Vacated{}});
      sending_.emplace(now + 1ms * dice_.from(0, dice_.among({5, 1000})),
                       FromKeeper{node.key(), result});
      continue;
    }
    const bool hands_over = task.exit_code && !(task.fail_fast && task.exit_code != 0) &&
                            !successors_.empty() &&
                            successors_.front().second.request == task.request;
    out.send(worker_,
             FromKeeper{node.key(), result,
                        hands_over ? std::optional{successors_.front().first} : std::nullopt});
    if (!hands_over) continue;
    start(successors_.front().first, successors_.front().second, now, out);
    successors_.pop_front();
  }
}

void PatientClient::on_message(Envelope& envelope, TimePoint /*now*/, Outbox& /*out*/) {
  if (std::holds_alternative<Connected>(envelope.message)) resend_at_ = {};
  if (line_.empty() || envelope.request != number_) return;
  const auto* failure = std::get_if<Failure>(&envelope.message);
  const auto says = [&](const char* words) {
    return failure->message.find(words) != std::string::npos;
  };
  if (failure != nullptr && (says("journal.db") || says("File too large"))) return;
  const auto errand = std::move(line_.front());
  line_.pop_front();
  ++number_;
  resend_at_ = {};
  errand.on_reply(envelope.message);
}

TimePoint PatientClient::on_idle(TimePoint now, Outbox& out) {
  constexpr Duration interval = 300ms;
  if (line_.empty()) return now + interval;
  if (now < resend_at_) return resend_at_;
  auto& errand = line_.front();
  if (!errand.request) errand.request = errand.make();
  out.envelopes().push_back({{Role::client, 1}, {Role::queue}, number_, *errand.request});
  if (auto* submit = std::get_if<Submit>(&*errand.request)) submit->repeat = true;
  return resend_at_ = now + interval;
}

}  // namespace rota::test
