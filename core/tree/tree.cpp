#include "core/tree/tree.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <fmt/ranges.h>
#include "core/model/option_rules.hpp"
#include "core/model/text.hpp"

namespace rota::tree {

Tree::Tree(Site site, jobs::JobTable& jobs, jobs::Commits& commits,
           const jobs::WorkerTable& workers, jobs::RunningAttempts& attempts,
           jobs::Dependants& dependants, jobs::Withdrawals& withdrawals, const jobs::Sizer& sizer,
           jobs::Outcomes& outcomes, const jobs::Readiness& readiness, jobs::UniqueNumbers& numbers,
           const jobs::Phase& phase)
    : workers_(workers),
      phase_(phase),
      parent_(std::move(site), jobs, workers, withdrawals, phase),
      requests_(numbers),
      children_(jobs, attempts, numbers, requests_),
      portions_(jobs, commits, sizer, numbers, phase, parent_, requests_, children_),
      resizer_(jobs, commits, workers, attempts, withdrawals, numbers, phase, parent_, requests_,
               children_, portions_),
      collector_(jobs, commits, attempts, dependants, outcomes, children_, portions_, history_,
                 parent_.site().path),
      lives_(jobs, commits, attempts, withdrawals, readiness, numbers, phase, children_,
             collector_),
      delayed_replies_(commits, portions_),
      spreader_(jobs, commits, workers, withdrawals, readiness, phase, parent_, children_,
                portions_, history_) {}

std::string Tree::check_job(const JobOptions& options) const {
  if (!parent_.has_room_for(options.request)) {
    return fmt::format(
        "a job needs {}, but {} has {}{}", request_text(options.request), site().path,
        site().is_elastic() ? "" : "only what its own job asked for: ", site().size->text());
  }
  if (options.spread && !may_be_spread(options)) return "the submission is malformed";
  if (!options.child) return {};
  const auto& name = options.child->name;
  if (!Nesting::is_name(name) || options.indices.is_array() || options.spread ||
      (options.child->elasticity && !options.child->elasticity->is_valid()))
    return "the submission is malformed";
  if (const auto other = children_.find_by_name(name))
    return fmt::format("job {} is already the child {}: choose another --name", raw(*other), name);
  return {};
}

std::string Tree::describe_blockage(const Request& request) const {
  std::map<WorkerId, Resources> taken;
  std::vector<std::string> names;
  for (const auto& [id, child] : children_.all()) {
    if (!child.is_running() || child.id.run != 0) continue;
    const auto& row = children_.row_of(child);
    if (row.request.limit != endless || row.parts.empty()) continue;
    names.push_back(children_.name_of(id));
    for (const auto& part : row.parts) taken[part.worker].add(row.request.each, 1);
  }
  if (names.empty() || site().is_elastic() || !workers_.describe_misfit(request).empty()) return {};
  std::uint32_t able = 0;
  for (const auto& [id, worker] : workers_.all()) {
    auto left = workers_.overcommitted(worker.capacity);
    left.add(taken[id], -1);
    const bool fits = !worker.drained && request.suits(left) &&
                      request.rules->admits(worker.labels, worker.taints);
    if (fits && ++able == request.nodes) return {};
  }
  constexpr std::size_t most_names = 5;
  if (names.size() > most_names) {
    names.resize(most_names);
    names.emplace_back("others");
  }
  return fmt::format(
      "a job needs {}, which does not fit beside the children that have no time limit ({}); it "
      "waits until one of them ends or shrinks, and holds up no other job",
      request_text(request), fmt::join(names, ", "));
}

TaskSet Tree::withheld(const jobs::Job& job) const {
  if (job.options().child && lives_.withholds(job)) return job.all_tasks();
  return parent_.withheld(job);
}

void Tree::on_child_started(const jobs::RunningAttempt& attempt, bool is_recovered) {
  lives_.on_started(attempt, is_recovered);
  resizer_.on_attempt_changed(attempt.task.job);
}

void Tree::on_child_ended(JobId child) {
  lives_.on_ended(child);
  resizer_.on_attempt_changed(child);
  spreader_.reconsider();
}

void Tree::on_lease_news(const Progress& progress) {
  if (progress.borrowers) lives_.on_borrowers(*progress.borrowers);
  if (progress.parent_wait) parent_.on_parent_wait(*progress.parent_wait);
}

void Tree::on_child_connected(const ChildId& child) {
  if (!children_.on_connected(child)) return;
  resizer_.on_child_connected(child.job);
  lives_.on_connected(child.job);
  spreader_.reconsider();
}

void Tree::on_job_recovered(jobs::Job& job, std::uint64_t backup_epoch, TimePoint now,
                            Outbox& out) {
  parent_.on_job_recovered(job);
  portions_.restore(job, now);
  // A backup copies one journal after another, so a child's copy may not match this one.
  if (backup_epoch > 0) collector_.give_up_on_portions_until(backup_epoch, job, now, out);
}

void Tree::on_child_answered(std::uint64_t number, FromChild&& answer, TimePoint now, Outbox& out) {
  const auto request = requests_.take_answered(number, answer);
  const auto* child = children_.find(answer.child.job);
  if (!request || child == nullptr) return;
  handle(
      answer.reply,
      [&](Collected& page) {
        collector_.on_collected(*child, std::move(page), now, out);
        spreader_.reconsider();
      },
      [&](const Submitted& reply) {
        if (portions_.on_accepted(request->portion, reply.first, now)) spreader_.reconsider();
      },
      [&](const Done& done) {
        if (const auto* stop = std::get_if<Stop>(&request->message.request))
          lives_.on_halted(child->id.job, *stop, out);
        if (request->is_a<SetSlices>()) resizer_.on_slices_answered(child->id.job, done, now);
      });
}

TimePoint Tree::advance(TimePoint now, Outbox& out) {
  auto wake = lives_.advance(now, out);
  resizer_.forget_removed_children();
  for (const auto& [id, child] : children_.all())
    wake = std::min(wake, resizer_.advance(child, now, out));
  announce_children(out);
  wake = std::min(wake, spreader_.advance(now, out));
  for (const auto& [id, child] : children_.all()) collector_.ask_for_news(child);
  wake = std::min(wake, delayed_replies_.release(now));
  wake = std::min(wake, requests_.send_due(now, out));
  parent_.give_back_unwanted(now, out);
  return wake;
}

void Tree::announce_children(Outbox& out) {
  auto rows = children_.rows();
  for (auto& row : rows) row.resize_state = resizer_.progress_of(row.job);
  if (children_.announce({std::move(rows), phase_.has_recovered()}, out)) spreader_.reconsider();
}

void Tree::forget(JobId job) {
  parent_.forget(job);
  history_.forget(job);
}

void Tree::check_invariants() const {
  children_.check_invariants();
  portions_.check_invariants();
  collector_.check_invariants();
}

}  // namespace rota::tree
