#include "core/tree/parent_link.hpp"

namespace rota::tree {

ParentLink::ParentLink(Site site, const std::optional<SetSlices>& stored_slices,
                       jobs::JobTable& jobs, jobs::Commits& commits,
                       const jobs::WorkerTable& workers, jobs::Withdrawals& withdrawals,
                       const jobs::Phase& phase)
    : jobs_(jobs),
      commits_(commits),
      workers_(workers),
      withdrawals_(withdrawals),
      phase_(phase),
      site_(std::move(site)) {
  if (stored_slices && stored_slices->attempt == site_.attempt) {
    site_.slice = stored_slices->size;
    latest_resize_serial_ = stored_slices->serial;
  }
}

bool ParentLink::has_room_for(const Request& request) const {
  if (!site_.slice) return true;
  const Request room{.each = workers_.overcommitted(site_.slice->each),
                     .nodes = site_.slice->nodes};
  return room.holds(request);
}

bool ParentLink::on_set_slices(const Caller& caller, SetSlices&& slices) {
  if (slices.serial < latest_resize_serial_ || slices.attempt != site_.attempt) return false;
  const bool is_new = slices.serial > latest_resize_serial_;
  if (is_new) {
    latest_resize_serial_ = slices.serial;
    site_.slice = slices.size;
    jobs_.record(slices);
  }
  auto& mail = commits_.after_commit();
  if (is_new && slices.size.nodes > 1 && site_.listen.empty()) {
    mail.send(Role::process, Quit{Quit::restart, "the child needs a port for more workers"});
  } else {
    mail.pass_on(caller, Role::resource, std::move(slices));
  }
  return is_new;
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
  const bool takes_none = phase_.is_stopping() || phase_.stops_when_empty() ||
                          unplaceable_.contains(job.id) ||
                          options.origin->child_attempt != site_.attempt || !site_.slice ||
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
