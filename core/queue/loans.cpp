// A portion's life in the parent. It is durable before the child hears of it, and each of its tasks
// stays the child's until the child has said what came of it, or has ended. So no task is ever with
// two children, and each attempt is recorded once, here, as if it had run here.
#include <fmt/core.h>

#include <algorithm>

#include "core/queue/queue.hpp"

namespace rota::queue {
namespace {

/// The mean run time follows about this many tasks.
constexpr std::int64_t tasks_in_the_mean = 16;

AttemptId attempt_of(const Portion& portion, Position place) {
  return AttemptId{raw(portion.id) + place};
}

Control control_of(Verb verb, const Job& job, const Portion& portion, const TaskSet& tasks) {
  Control request{verb};
  if (tasks == portion.open) {
    request.jobs.push_back({portion.there, {}});
    return request;
  }
  tasks.for_each([&](Position position) {
    request.jobs.push_back({portion.there, job.options().indices.index_at(position)});
  });
  return request;
}

TaskSet tasks_at(const Loan& loan, TaskSet::Range places) {
  TaskSet tasks;
  for (auto place = places.begin; place < places.end && place < loan.positions.size(); ++place)
    tasks.insert(loan.positions[place]);
  return tasks;
}

}  // namespace

Submit Queue::submission_of(const Job& job, const Portion& portion) {
  const auto& whole_job = job.options();
  auto options = whole_job;
  auto origin =
      whole_job.origin
          ? *whole_job.origin
          : Origin{.job = job.id,
                   .path = site_.path,
                   .folder = site_.folder,
                   .tasks = whole_job.indices.tasks(),
                   .attempt = jobs_.history({job.id, portion.tasks.front()}).attempts + 1};
  origin.portion = portion.id;
  origin.borrower = portion.child.attempt;
  options.origin = share(std::move(origin));
  // All that is decided here.
  options.hold = options.takes_input = false;
  options.dependencies.clear();
  options.delay = {};
  options.max_running = options.retries = 0;
  options.fail_fast =
      whole_job.fail_fast && whole_job.retries == 0 && !whole_job.is_sized_by_rota();
  if (const auto& size = whole_job.size)
    options.size = share(AutoSize{size->mode, size->category, known_need(job)});

  options.indices = {};
  const auto& items = job.program.table;
  Table table{items ? items->columns : std::vector<std::string>{}};
  portion.tasks.for_each([&](Position position) {
    if (const auto index = whole_job.indices.index_at(position))
      options.indices.append(*index, 1, 1);
    if (items) std::ranges::move(items->row(position).cells, std::back_inserter(table.cells));
  });
  return {fmt::format("portion-{}-{:x}", portion.child.attempt, raw(portion.id)),
          loans_.at(portion.id).batch == 0,
          false,
          {{jobs_.spread().at(job.id),
            {job.program.command, share(std::move(options)), job.program.environment,
             items ? share(std::move(table)) : nullptr}}}};
}

void Queue::instruct(Job& job) {
  const auto& options = job.program.options;
  for (const auto& portion : job.flags.portions) {
    auto& loan = loans_.at(portion.id);
    const auto& ward = wards_.at(portion.child.job);
    if (!ward.attempt) continue;
    // After a restart the outbox may yet show that the child has had it, and has since purged it.
    if (!loan.sent && loan.batch <= durable_ && ward.caught_up) {
      loan.sent = true;
      if (loan.batch != 0) loan.told = options;
      ask(ward, submission_of(job, portion), portion.id);
    }
    if (portion.there == JobId{}) continue;

    if (const auto tasks = (portion.open & job.flags.cancelling) - loan.cancelled; !tasks.empty()) {
      loan.cancelled += tasks;
      ask(ward, control_of(Verb::cancel, job, portion, tasks), portion.id);
    }
    const bool is_stopping = stopping_ && stopping_ != StopMode::keep_running;
    const auto wanted = is_stopping
                            ? portion.open
                            : job.flags.held + job.flags.blocked + loan.wanted_back + unwanted(job);
    if (const auto tasks = (portion.open & wanted) - job.running - loan.recalled - loan.cancelled;
        !tasks.empty()) {
      loan.recalled += tasks;
      ask(ward, control_of(Verb::hold, job, portion, tasks), portion.id);
    }
    if (std::exchange(loan.told, options) != options) {
      ask(ward,
          Control{.verb = Verb::update,
                  .jobs = {{portion.there, {}}},
                  .limit = options->request.limit,
                  .priority = options->priority},
          portion.id);
    }
  }
}

TimePoint Queue::send_parked_replies() {
  auto wake = never;
  std::erase_if(parked_, [&](ParkedReply& reply) {
    const auto is_concerned = [&](AttemptId portion) {
      const auto loan = loans_.find(portion);
      return loan != loans_.end() && reply.jobs.contains(loan->second.job);
    };
    const bool is_open =
        errands_.any([&](const auto& errand) { return is_concerned(errand.portion); }) ||
        std::ranges::any_of(loans_, [&](const auto& entry) {
          return !entry.second.sent && is_concerned(entry.first);
        });
    if (is_open && now_ < reply.deadline) {
      wake = std::min(wake, reply.deadline);
      return false;
    }
    if (is_open)
      reply.done.warnings.emplace_back(
          "a child that has some of the tasks has not answered, and is told as soon as it does");
    next_.mail.reply(reply.caller, std::move(reply.done));
    return true;
  });
  return wake;
}

Portion* Queue::find_portion(AttemptId id) {
  const auto loan = loans_.find(id);
  if (loan == loans_.end()) return nullptr;
  return &*std::ranges::find(jobs_.find(loan->second.job)->flags.portions, id, &Portion::id);
}

void Queue::on_accepted(AttemptId id, JobId there) {
  auto* portion = find_portion(id);
  if (portion == nullptr || portion->there != JobId{}) return;
  auto& loan = loans_.at(id);
  jobs_.touch(*jobs_.find(loan.job));
  portion->there = there;
  loan.sent = must_lend_ = true;
  loan.accepted = now_;
}

void Queue::collect(Ward& ward) {
  if (ward.loans == 0) ward.caught_up = true;
  if (ward.loans == 0 || ward.collecting || ward.collected_in > durable_) return;
  ward.collecting = true;
  ask(ward, Collect{ward.collected, ward.caught_up});
}

void Queue::on_collected(Ward& ward, Collected& page, Outbox& out) {
  for (auto& news : page.news) {
    const auto* portion = find_portion(news.portion);
    if (portion != nullptr && portion->child == ward.id) take_in(news, out);
  }
  if (!ward.attempt && !page.more) write_off(ward, page.records_lost, out);
  ward.collecting = false;
  ward.caught_up = ward.caught_up || !page.more;
  ward.collected = std::max(ward.collected, page.last);
  record_starts();
  if (jobs_.has_records()) ward.collected_in = jobs_.batch();
  // The child's commits have set the pace, and it has more.
  has_news_for_children_ = has_news_for_children_ || page.more;
  must_lend_ = true;
}

void Queue::take_in(PortionNews& news, Outbox& out) {
  on_accepted(news.portion, news.job);
  auto& portion = *find_portion(news.portion);
  const auto& loan = loans_.at(portion.id);
  auto& job = *jobs_.find(loan.job);
  auto& spreading = spreadings_[job.id];
  auto& standing = spreading.by_child[portion.child.job];
  const auto is_open = [&](Position place) {
    return place < loan.positions.size() && portion.open.contains(loan.positions[place]);
  };
  jobs_.touch(job);
  for (auto& [place, row] : news.attempts) {
    const auto id = attempt_of(portion, place);
    if (!is_open(place) || running_.contains(id)) continue;
    const TaskId task{job.id, loan.positions[place]};
    mark_running(job, task.position);
    auto& started = (running_[id] = {task, row}).row;
    started.id = id;
    started.number = jobs_.history(task).attempts + 1;
    started.result.reset();
    unrecorded_starts_.push_back(id);
    standing = {.last_start = now_};
  }
  for (auto& chunk : news.output) {
    if (!is_open(chunk.task.position)) continue;
    chunk.attempt = attempt_of(portion, chunk.task.position);
    chunk.task = {job.id, loan.positions[chunk.task.position]};
    if (running_.contains(chunk.attempt)) jobs_.record(std::move(chunk));
  }
  // What is cancelled in the child must not run again.
  for (const auto& [places, state, reason] : news.ends) {
    if (state != State::cancelled || reason == Reason::returned) continue;
    if (job.flags.cancelling.empty()) job.flags.cancel_reason = reason;
    job.flags.cancelling += tasks_at(loan, places) & portion.open;
  }
  for (const auto& [place, row] : news.attempts) {
    if (!row.result || !is_open(place)) continue;
    const auto ran = std::max(row.result->end - row.start, Duration{1});
    auto& mean = spreading.mean_run;
    mean = mean == Duration{} ? ran : mean + (ran - mean) / tasks_in_the_mean;
    portion.open.erase(loan.positions[place]);
    conclude(std::move(running_.extract(attempt_of(portion, place)).mapped()), *row.result, out);
  }
  for (const auto& [places, state, reason] : news.ends) {
    const auto tasks = tasks_at(loan, places) & portion.open;
    if (tasks.empty()) continue;
    // It has given them back unasked, as when it is stopping.
    if (reason == Reason::returned && !(tasks - loan.recalled).empty()) {
      standing.crowd(0, now_);
      standing.has_refused = true;
    }
    close(job, portion, tasks, state != State::cancelled, out);
  }
  drop_closed_portions(job);
}

void Queue::close(Job& job, Portion& portion, const TaskSet& tasks, bool may_have_run,
                  Outbox& out) {
  const auto& positions = loans_.at(portion.id).positions;
  const auto unstarted = tasks - job.running;
  jobs_.touch(job);
  portion.open -= tasks;
  (tasks - unstarted).for_each([&](Position position) {
    const auto place = std::ranges::lower_bound(positions, position) - positions.begin();
    auto attempt = running_.extract(attempt_of(portion, static_cast<Position>(place)));
    const auto& row = attempt.mapped().row;
    const Result lost{.outcome = Outcome::lost,
                      .message = row.instance + " was lost",
                      .end = std::max(now_, row.start)};
    conclude(std::move(attempt.mapped()), lost, out);
  });
  jobs_.end(job, unstarted & job.flags.cancelling, State::cancelled, job.flags.cancel_reason, now_);
  if (const auto rest = unstarted & job.idle;
      may_have_run && !job.options().requeue && !rest.empty()) {
    jobs_.end(job, rest, State::failed, Reason::worker_lost, now_);
    fail_fast(job, out);
  }
  // Were they offered sooner, a crash could leave them both here and in the child.
  next_.settling[job.id] += unstarted & job.idle;
  if (!(unstarted & job.flags.blocked).empty()) apply(job, review_dependencies(jobs_, job));
}

void Queue::write_off(const Ward& ward, bool records_lost, Outbox& out) {
  for (const auto& [id, name] : jobs_.spread()) {
    auto& job = *jobs_.find(id);
    for (auto& portion : job.flags.portions) {
      if (portion.child != ward.id) continue;
      // A child that ends in good order gives back all that it has not started.
      close(job, portion, TaskSet{portion.open}, records_lost || portion.there != JobId{}, out);
    }
    drop_closed_portions(job);
  }
}

void Queue::drop_closed_portions(Job& job) {
  std::erase_if(job.flags.portions, [&](const Portion& portion) {
    if (!portion.open.empty()) return false;
    --wards_.at(portion.child.job).loans;
    loans_.erase(portion.id);
    errands_.drop([&](const Errands::Errand& errand) { return errand.portion == portion.id; });
    return true;
  });
}

}  // namespace rota::queue
