#include "core/tree/parent_link.hpp"

namespace rota::tree {

bool ParentLink::has_room_for(const Request& request) const {
  return !site_.size || site_.size->holds(request, workers_.overcommit_milli());
}

void ParentLink::on_set_slices(const Caller& caller, SetSlices&& slices, Outbox& out) {
  if (!site_.size || slices.serial < latest_resize_serial_) return;
  latest_resize_serial_ = slices.serial;
  // A parent that has forgotten this child's job knows no size.
  if (slices.size.elasticity.has_value() == site_.is_elastic()) site_.size = slices.size;
  std::erase_if(unconfirmed_, [&](JobId id) {
    auto& job = jobs_.at(id);
    jobs_.mark_offerable(job);
    return std::ranges::count(slices.portions, job.options().origin->portion) > 0;
  });
  out.pass_on(caller, Role::resource, std::move(slices));
}

void ParentLink::on_job_recovered(const jobs::Job& job) {
  if (job.options().origin) unconfirmed_.insert(job.id);
}

void ParentLink::blame_parent(const Request& task, Explanation& why, TimePoint now) const {
  const bool lacks_room = why.reason == Reason::resources || why.reason == Reason::no_worker_fits ||
                          why.reason == Reason::constraint || why.reason == Reason::order;
  const bool waits_for_parent =
      site_.is_elastic() ? wait_ != ParentWait::none || why.reason == Reason::no_worker_fits
                         : wait_ == ParentWait::not_started;
  if (!site_.is_child() || !lacks_room) return;
  const auto wait = share(WaitForParent{wait_, site_.path, site_.job, site_.size->elasticity});
  if (!why.ending_worker.empty()) why.parent = wait;
  if (!waits_for_parent) return;
  // An elastic child keeps an empty slice of each worker on which it could not start the task.
  const auto ends_too_soon = [&](const auto& entry) {
    return now > task.latest_start(entry.second.ends);
  };
  const auto& workers = workers_.all();
  if (wait_ == ParentWait::no_worker_fits && !workers.empty() &&
      std::ranges::all_of(workers, ends_too_soon)) {
    why = {.reason = Reason::no_worker_fits,
           .ending_worker = workers.begin()->second.name,
           .parent = wait};
    return;
  }
  why = {.reason = Reason::parent, .request = std::move(why.request), .parent = wait};
}

void ParentLink::set_unplaceable(JobId portion, bool is_unplaceable) {
  if (is_unplaceable) {
    unplaceable_.insert(portion);
  } else {
    unplaceable_.erase(portion);
  }
}

TaskSet ParentLink::unwanted(const jobs::Job& job) const {
  const auto& options = job.options();
  if (!options.origin) return {};
  const bool is_given_up = latest_resize_serial_ > 0 && unconfirmed_.contains(job.id);
  const bool takes_none = phase_.is_stopping() || phase_.stops_when_empty() ||
                          unplaceable_.contains(job.id) || is_given_up || !site_.is_child() ||
                          !has_room_for(options.request);
  // The parent recalls tasks by holding them.
  return takes_none ? job.all_tasks() : job.flags.held;
}

void ParentLink::give_back_unwanted(TimePoint now, Outbox& out) {
  if (!phase_.has_recovered() || jobs_.received_portions().empty()) return;
  jobs::Withdrawal withdrawal;
  for (const auto id : jobs_.received_portions()) {
    auto& job = jobs_.at(id);
    const auto tasks = unwanted(job);
    if (tasks.empty() || job.open_withdrawals > 0) continue;
    if (const auto offered = job.offered & tasks; !offered.empty()) {
      withdrawal.take_back(job, offered);
    } else {
      jobs_.end_tasks(job, (job.idle & tasks) - job.in_children() - job.flags.cancelling,
                      State::cancelled, Reason::returned, now);
    }
  }
  withdrawals_.send(std::move(withdrawal), out);
}

void ParentLink::record_news() {
  if (jobs_.received_portions().empty()) return;
  std::map<JobId, PortionNews> by_job;
  // This returns null for a job that is not a portion.
  const auto news_of = [&](JobId id) -> PortionNews* {
    const auto* job = jobs_.find(id);
    if (job == nullptr || !job->options().origin) return nullptr;
    const PortionNews empty{.portion = job->options().origin->portion, .job = id};
    return &by_job.try_emplace(id, empty).first->second;
  };
  for (const auto& record : jobs_.records()) {
    handle(
        record,
        [&](const record::Submission& submission) {
          // Even empty news tells the parent which id the portion has here.
          news_of(submission.first);
        },
        [&](const record::AttemptChanged& change) {
          auto* news = news_of(change.task.job);
          if (news == nullptr) return;
          auto& row = news->attempts.emplace_back(change.task.position, change.row).second;
          if (row.instance.empty()) row.instance = site_.path;
        },
        [&](const Chunk& chunk) {
          if (auto* news = news_of(chunk.task.job)) news->output.push_back(chunk);
        },
        [&](const record::TasksEnded& ended) {
          // The attempt record already shows that a task has completed.
          if (ended.state == State::completed) return;
          if (auto* news = news_of(ended.job))
            news->ends.push_back({ended.tasks, ended.state, ended.reason});
        });
  }
  for (auto& [id, news] : by_job) jobs_.record(std::move(news));
}

}  // namespace rota::tree
