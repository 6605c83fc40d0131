#include "core/queue/dependency_reporter.hpp"

namespace rota::queue {

void DependencyReporter::on_blocked(Jobs& jobs, const Job& job) {
  if (job.flags.blocked.empty()) return;
  for (const auto& dependency : job.options().dependencies) {
    const auto* prerequisite = jobs.find(dependency.on.job);
    if (prerequisite == nullptr || prerequisite->is_finished()) continue;
    prerequisites_.insert(prerequisite->id);
    news_.links.push_back({prerequisite->id, job.id, job.options().priority, job.arrival()});
  }
}

void DependencyReporter::on_attempt_ended(JobId job, AttemptId attempt) {
  if (prerequisites_.contains(job)) ends_.reviewed.push_back(attempt);
}

void DependencyReporter::on_finished(JobId job) {
  if (prerequisites_.erase(job) > 0) ends_.finished.push_back(job);
}

void DependencyReporter::on_reviewed(const DependencyNews& ends) {
  news_.reviewed.insert(news_.reviewed.end(), ends.reviewed.begin(), ends.reviewed.end());
  news_.finished.insert(news_.finished.end(), ends.finished.begin(), ends.finished.end());
}

}  // namespace rota::queue
