// What the start and the end of an attempt mean for its task.
#include "core/queue/queue.hpp"

namespace rota::queue {
namespace {

/// A task that takes its worker down with it must not do so for ever.
constexpr std::uint32_t most_losses = 3;

/// A task that takes less CPU time than this has done little but load and exit.
constexpr Duration light_task = std::chrono::milliseconds{3};

struct Fate {
  State state = State::pending;
  Reason reason = Reason::none;
};

Fate fate_of_failure(const Result& result) {
  switch (result.outcome) {
    case Outcome::timeout: return {State::timeout, Reason::time_limit};
    case Outcome::out_of_memory: return {State::failed, Reason::out_of_memory};
    case Outcome::signalled: return {State::failed, Reason::signal};
    case Outcome::launch_failed: return {State::failed, Reason::launch_failed};
    case Outcome::out_of_disk: return {State::failed, Reason::out_of_disk};
    case Outcome::missing_input: return {State::failed, Reason::missing_input};
    case Outcome::missing_output: return {State::failed, Reason::missing_output};
    case Outcome::transfer_failed: return {State::failed, Reason::transfer_failed};
    default: return {State::failed, Reason::exit_code};
  }
}

/// `pending` means that the task runs again.
Fate decide(const Job& job, Position position, const Result& result, History& history) {
  const bool cancelling = job.flags.cancelling.contains(position);
  if (result.succeeded()) return {State::completed, Reason::none};
  if (result.is_failure()) {
    const auto fate = fate_of_failure(result);
    const bool again =
        fate.state == State::failed && !cancelling && ++history.failures <= job.options().retries;
    return again ? Fate{} : fate;
  }
  if (cancelling) return {State::cancelled, job.flags.cancel_reason};
  if (job.options().origin) return {State::cancelled, Reason::returned};
  if (result.outcome == Outcome::lost &&
      (++history.losses > most_losses || !job.options().requeue)) {
    return {State::failed, Reason::worker_lost};
  }
  if (result.outcome == Outcome::stopped && !job.options().requeue) {
    return {State::failed, Reason::interrupted};
  }
  return {};
}

}  // namespace

void Queue::on_progress(Progress& progress, Outbox& out) {
  for (auto& worker : progress.joined) {
    next_.verdicts.admitted.push_back(worker.id);
    jobs_.record(worker);
    add_worker(std::move(worker));
  }
  if (!progress.joined.empty()) restore_limits(out);
  for (auto& started : progress.started) on_started(started);
  for (auto& news : progress.regranted) on_regranted(news, out);
  for (auto& chunk : progress.output) {
    if (running_.contains(chunk.attempt)) {
      jobs_.record(std::move(chunk));
    } else {
      next_.dropped_output.receipts.push_back({chunk.worker, chunk.attempt, chunk.sequence});
    }
  }
  for (auto& ended : progress.ended) on_ended(ended, out);
  for (const auto worker : progress.left) {
    remove_worker(worker);
    jobs_.record(record::WorkerLeft{worker});
  }
  if (!progress.recovered || std::exchange(recovered_, true)) return;
  Withdrawal unfinished_cancels{.message = {.stop = true}};
  for (const auto& [id, job] : jobs_.all()) {
    if (!job.flags.cancelling.empty())
      unfinished_cancels.message.tasks.emplace_back(id, job.flags.cancelling);
  }
  withdraw(std::move(unfinished_cancels), out);
}

void Queue::add_worker(WorkerInfo worker) {
  // A child that is not pinned has whichever cores the worker has.
  if (const auto known = workers_.find(worker.id);
      known != workers_.end() && known->second.cpus != worker.cpus) {
    for (auto& [child, ward] : wards_) ward.must_review_shape = true;
  }
  remove_worker(worker.id);
  cpus_milli_ += worker.capacity.cpus_milli;
  must_review_all_sizes_ = true;
  if (worker.emulated) ++emulated_workers_;
  workers_.emplace(worker.id, std::move(worker));
}

void Queue::remove_worker(WorkerId worker) {
  const auto node = workers_.extract(worker);
  if (!node) return;
  cpus_milli_ -= node.mapped().capacity.cpus_milli;
  must_review_all_sizes_ = true;
  if (node.mapped().emulated) --emulated_workers_;
}

std::vector<std::string> Queue::names_of(const std::vector<Part>& parts) const {
  std::vector<std::string> names;
  for (const auto& part : parts) {
    const auto worker = workers_.find(part.worker);
    names.push_back(worker == workers_.end() ? "?" : worker->second.name);
  }
  return names;
}

void Queue::mark_running(Job& job, Position position) {
  for (auto* set : {&job.idle, &job.offered, &job.flags.blocked}) {
    set->erase(position);
  }
  job.running.insert(position);
}

void Queue::on_started(Progress::Started& started) {
  auto& attempt = started.attempt;
  const auto position = attempt.task.position;
  auto* job = jobs_.find(attempt.task.job);
  const auto history = jobs_.history(attempt.task);
  if (job == nullptr || !(job->offered.contains(position) || job->idle.contains(position)) ||
      attempt.number != history.attempts + 1 || job->lent().contains(position)) {
    discards_.push_back(attempt.id);
    return;
  }
  jobs_.touch(*job);
  mark_running(*job, position);
  if (job->flags.cancelling.contains(position)) discards_.push_back(attempt.id);
  ++counted_.starts;
  if (attempt.number == 1) waits_.observe(std::max(attempt.start - job->arrival(), Duration{}));
  running_time_.add(attempt.start, now_, 1);
  if (started.awaits_permit) next_.verdicts.permitted.push_back(attempt.id);

  AttemptRow row{attempt.id,
                 attempt.number,
                 std::move(attempt.request),
                 {},
                 std::move(attempt.parts),
                 attempt.start,
                 attempt.backfilled,
                 {}};
  row.workers = names_of(row.parts);
  const auto& running = running_[attempt.id] = {attempt.task, std::move(row)};
  if (job->options().child) on_child_started(running, !recovered_);
  unrecorded_starts_.push_back(attempt.id);
}

void Queue::record_starts() {
  for (const auto id : std::exchange(unrecorded_starts_, {})) {
    const auto found = running_.find(id);
    if (found == running_.end()) continue;  // It has ended, and that record says it all.
    const auto& [task, row] = found->second;
    jobs_.record(record::AttemptChanged{task, row, jobs_.history(task)});
  }
}

void Queue::count_end(const AttemptRow& attempt, const Result& result) {
  running_time_.add(attempt.start, now_, -1);
  if (result.outcome == Outcome::unstarted) return;
  ++counted_.tasks;
  counted_.compute += std::clamp(result.ran, Duration{}, longest_length);
  if (result.is_failure()) ++failures_;
  if (!result.succeeded() || result.cpu_time <= Duration{} || result.cpu_time >= light_task) return;
  ++counted_.light_tasks;
  counted_.start_up +=
      result.ran > Duration{} && result.ran < light_task ? result.ran : result.cpu_time;
  counted_.start_up_cpu += result.cpu_time;
}

void Queue::give_counts(Activity& to) {
  to.account.add(std::exchange(counted_, {}));
  to.waits.add(std::exchange(waits_, {}));
  to.failures += std::exchange(failures_, 0);
  to.running = running_time_;
}

void Queue::on_ended(Progress::Ended& ended, Outbox& out) {
  next_.verdicts.recorded.push_back(ended.attempt);
  dependency_reporter_.on_attempt_ended(ended.task.job, ended.attempt);
  auto node = running_.extract(ended.attempt);
  if (!node) return;
  count_end(node.mapped().row, ended.result);
  conclude(std::move(node.mapped()), ended.result, out, ended.failed_on);
}

bool Queue::may_evade_full_disk(const Job& job, const Result& result,
                                const History& history) const {
  const auto& options = job.options();
  if (!result.staged || result.staged->disk_trouble != DiskTrouble::full || options.origin ||
      history.failed_on.size() >= History::most_workers)
    return false;
  // A task that has run may have filled the disk itself, so it gets only one more try.
  if (result.ran > Duration{} && (!options.requeue || history.failed_on.size() > 1)) return false;
  const auto& request = options.request;
  const auto is_untried = [&](const auto& entry) {
    const auto& worker = entry.second;
    return !worker.drained && now_ <= request.latest_start(worker.ends) &&
           std::ranges::count(history.failed_on, worker.name) == 0 &&
           request.suits(worker.capacity.overcommitted(settings_.mem_overcommit_milli())) &&
           request.rules->admits(worker.labels, worker.taints);
  };
  return std::ranges::count_if(workers_, is_untried) >= request.nodes;
}

void Queue::conclude(Running&& attempt, const Result& result, Outbox& out,
                     std::optional<WorkerId> failed_on) {
  auto& [task, row] = attempt;
  auto& job = *jobs_.find(task.job);
  const auto tasks = TaskSet::of(task.position);
  if (job.options().child) on_child_ended(job.id);

  auto history = jobs_.history(task);
  if (result.outcome != Outcome::unstarted) history.attempts = row.number;
  const bool is_cancelled = job.flags.cancelling.contains(task.position);
  bool gets_more = raise_guess(job, task.position, row.request, result) ||
                   (!is_cancelled && seek_larger_disk(job, row.request, result, out));
  if (const auto worker = failed_on ? workers_.find(*failed_on) : workers_.end();
      !gets_more && worker != workers_.end()) {
    const bool is_new = std::ranges::count(history.failed_on, worker->second.name) == 0;
    history.add_failure_on(worker->second.name);
    gets_more = is_new && !is_cancelled && may_evade_full_disk(job, result, history);
  }
  const auto fate = gets_more ? Fate{} : decide(job, task.position, result, history);
  if (job.options().size && fate.state != State::pending) learn_from(job, task.position, result);
  row.result = result;
  jobs_.record(record::AttemptChanged{task, std::move(row), history});
  if (fate.state == State::pending) {
    // Were it offered sooner, a crash could leave two attempts that each look like the next one.
    jobs_.touch(job);
    jobs_.set_history(task, history);
    job.running -= tasks;
    job.idle += tasks;
    next_.settling[job.id] += tasks;
    return;
  }
  jobs_.end(job, tasks, fate.state, fate.reason, result.end);
  if (fate.state == State::failed || fate.state == State::timeout) fail_fast(job, out);
}

void Queue::fail_fast(Job& job, Outbox& out) {
  if (!job.options().fail_fast || job.flags.cancelling == job.waiting() + job.running) return;
  Withdrawal withdrawal;
  cancel({&job, {0, job.options().indices.tasks()}}, Reason::fail_fast, withdrawal);
  withdraw(std::move(withdrawal), out);
}

}  // namespace rota::queue
