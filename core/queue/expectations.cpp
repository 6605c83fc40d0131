#include "core/queue/expectations.hpp"

#include <algorithm>

#include "core/model/targets.hpp"

namespace rota::queue {
namespace {

constexpr Duration patience_for_expectations = std::chrono::seconds{1};
/// The policy is told of this many jobs. It takes any further ones to be like them.
constexpr std::size_t most_jobs_to_expect = 5000;

}  // namespace

void Expectations::on_expect(const Caller& caller, const Expect& request, TimePoint now,
                             Outbox& out) {
  ExpectJobs question{.number = ++asked_, .wants_end = request.wants_end};
  const auto& all = jobs_.all();
  for (const auto& target : request.targets) {
    for (auto entry = all.lower_bound(target.first);
         entry != all.end() && entry->first <= target.last; ++entry) {
      if (question.jobs.size() == most_jobs_to_expect) {
        const auto last = std::min(target.last, all.rbegin()->first);
        question.more_jobs += static_cast<std::int64_t>(raw(last) - raw(entry->first) + 1);
        break;
      }
      add_job(entry->second, target, question);
    }
  }
  if (question.wants_end) add_prerequisites(question);
  std::ranges::stable_sort(question.jobs, {}, &ExpectJobs::Job::id);
  open_.emplace(question.number, Open{caller, now + patience_for_expectations});
  out.send(Role::policy, std::move(question));
}

void Expectations::add_job(const jobs::Job& job, const Target& target, ExpectJobs& question) const {
  const auto& options = job.options();
  const auto tasks = target.tasks(options.indices);
  if (!tasks || job.is_finished()) return;
  const auto waiting = job.waiting() & *tasks;
  // Nobody knows when a held task is released, or how the children will fare.
  if (!(waiting & job.flags.held).empty() || options.spread || options.child)
    question.wants_end = false;
  ExpectJobs::Job described{
      .id = job.id,
      .facts = job.facts,
      .request = options.request_of_task((waiting.empty() ? *tasks : waiting).front()),
      .priority = options.priority,
      .running = job.running & *tasks,
      .waiting = waiting.size(),
      .max_running = options.max_running,
      .arrival = job.arrival()};
  for (const auto& dependency : options.dependencies) {
    if (!job.flags.blocked.empty()) described.prerequisites.push_back(dependency.on.job);
  }
  question.jobs.push_back(std::move(described));
}

void Expectations::add_prerequisites(ExpectJobs& question) const {
  std::set<JobId> listed;
  for (const auto& job : question.jobs) listed.insert(job.id);
  // The list grows meanwhile, so the prerequisites' own are added too.
  for (std::size_t nth = 0; nth < std::min(question.jobs.size(), most_jobs_to_expect); ++nth) {
    for (const auto id : std::vector{question.jobs[nth].prerequisites}) {
      const auto* job = jobs_.find(id);
      if (job != nullptr && listed.insert(id).second) add_job(*job, {id, id}, question);
    }
  }
}

void Expectations::on_answer(ExpectJobs&& answer, Outbox& out) {
  if (const auto open = open_.extract(answer.number))
    out.reply(open.mapped().caller, std::move(answer.answer));
}

TimePoint Expectations::give_up_on_overdue(TimePoint now, Outbox& out) {
  for (; !open_.empty(); open_.erase(open_.begin())) {
    const auto& [caller, deadline] = open_.begin()->second;
    if (now < deadline) return deadline;
    out.reply(caller, Expected{});
  }
  return never;
}

}  // namespace rota::queue
