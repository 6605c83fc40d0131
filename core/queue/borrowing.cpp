// A portion's life in the child. It is a job like any other, except that what happens to it is also
// written to the outbox, and that a task which is not to start here goes back to the parent.
#include "core/queue/queue.hpp"

namespace rota::queue {

TaskSet Queue::unwanted(const Job& job) const {
  const auto& options = job.options();
  if (!options.origin) return {};
  const auto spreading = spreadings_.find(job.id);
  const bool takes_none = stopping_ || stops_when_empty_ ||
                          (spreading != spreadings_.end() && spreading->second.has_no_place) ||
                          options.origin->borrower != site_.attempt || !site_.slice ||
                          !fits_slice(options.request);
  return takes_none ? TaskSet{0, options.indices.tasks()} : job.flags.held;
}

void Queue::give_back(Outbox& out) {
  // Until every worker has reported, a task that seems to wait may have run.
  if (!recovered_) return;
  Withdrawal withdrawal{.verb = Verb::update};
  for (const auto id : jobs_.borrowed()) {
    auto& job = *jobs_.find(id);
    const auto tasks = unwanted(job);
    if (tasks.empty() || job.withdrawals > 0) continue;
    if (const auto offered = job.offered & tasks; !offered.empty()) {
      take_back(job, offered, withdrawal.message);
    } else {
      jobs_.end(job, (job.idle & tasks) - job.lent() - job.flags.cancelling, State::cancelled,
                Reason::returned, now_);
    }
  }
  withdraw(std::move(withdrawal), out);
}

void Queue::report_to_parent() {
  if (jobs_.borrowed().empty()) return;
  std::map<JobId, PortionNews> all;
  const auto news_of = [&](JobId id) -> PortionNews* {
    const auto* job = jobs_.find(id);
    if (job == nullptr || !job->options().origin) return nullptr;
    return &all.try_emplace(id, PortionNews{job->options().origin->portion, id}).first->second;
  };
  for (const auto& record : jobs_.records()) {
    handle(
        record, [&](const record::Submission& submission) { news_of(submission.first); },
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
          // That one has completed, its attempt says.
          auto* news = ended.state == State::completed ? nullptr : news_of(ended.job);
          if (news != nullptr) news->ends.push_back({ended.tasks, ended.state, ended.reason});
        });
  }
  for (auto& [id, news] : all) jobs_.record(std::move(news));
}

}  // namespace rota::queue
