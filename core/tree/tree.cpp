#include "core/tree/tree.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/model/option_rules.hpp"
#include "core/model/text.hpp"

namespace rota::tree {

Tree::Tree(Site site, const std::optional<SetSlices>& stored_slices, jobs::JobTable& jobs,
           jobs::Commits& commits, const jobs::WorkerTable& workers,
           jobs::RunningAttempts& attempts, jobs::Dependants& dependants,
           jobs::Withdrawals& withdrawals, const jobs::Sizer& sizer, jobs::Outcomes& outcomes,
           const jobs::Readiness& readiness, jobs::UniqueNumbers& numbers, const jobs::Phase& phase)
    : withdrawals_(withdrawals),
      phase_(phase),
      parent_(std::move(site), stored_slices, jobs, commits, workers, withdrawals, phase),
      requests_(numbers),
      children_(jobs, attempts, requests_),
      resizer_(jobs, commits, workers, attempts, withdrawals, numbers, phase, parent_, requests_,
               children_),
      portions_(jobs, commits, sizer, numbers, phase, parent_, requests_, children_),
      collector_(jobs, commits, attempts, dependants, outcomes, children_, portions_, history_),
      delayed_replies_(commits, portions_),
      spreader_(jobs, commits, workers, withdrawals, readiness, phase, parent_, children_,
                portions_, history_) {}

std::string Tree::check_job(const JobOptions& options) const {
  if (!parent_.has_room_for(options.request)) {
    return fmt::format("a job needs {}, but {} has only what its own job asked for: {}",
                       request_text(options.request), site().path, request_text(*site().slice));
  }
  if (options.spread && !may_be_spread(options)) return "the submission is malformed";
  if (!options.child) return {};
  const auto& name = options.child->name;
  if (!Nesting::is_name(name) || options.indices.is_array() || options.spread)
    return "the submission is malformed";
  if (const auto other = children_.find_by_name(name))
    return fmt::format("job {} is already the child {}: choose another --name", raw(*other), name);
  return {};
}

TaskSet Tree::withheld(const jobs::Job& job) const {
  // A child's next attempt would replace the records from which the last one's news is collected.
  if (job.options().child && children_.find(job.id) != nullptr) return job.all_tasks();
  return parent_.unwanted(job);
}

void Tree::on_child_started(const jobs::RunningAttempt& attempt, bool is_recovered) {
  children_.on_started(attempt, is_recovered);
  resizer_.on_child_started(attempt.task.job, is_recovered);
  collector_.forget_child(attempt.task.job);
}

void Tree::on_child_ended(JobId child) {
  children_.on_ended(child);
  resizer_.on_child_ended(child);
  collector_.on_child_ended(child);
  spreader_.reconsider();
}

void Tree::on_child_connected(const ChildId& child) {
  if (children_.on_connected(child)) spreader_.reconsider();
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
        if (request->is_a<Stop>()) on_child_drained(child->id.job, out);
        if (request->is_a<SetSlices>()) resizer_.on_slices_answered(child->id.job, done, now);
      });
}

// The child's job is stopped and requeued, so that it goes on with its queue after the next start.
void Tree::on_child_drained(JobId child, Outbox& out) {
  withdrawals_.send({.message = {.tasks = {{child, TaskSet::of(0)}}, .stop = true}}, out);
}

TimePoint Tree::advance(TimePoint now, Outbox& out) {
  remove_ended_children();
  auto wake = never;
  for (const auto& [id, child] : children_.all()) {
    if (!child.is_running()) continue;
    wake = std::min(wake, resizer_.advance(child, now, out));
    if (phase_.is_stopping(StopMode::drain)) children_.ask_to_drain(id);
  }
  announce_children(out);
  wake = std::min(wake, spreader_.advance(now, out));
  for (const auto& [id, child] : children_.all()) collector_.ask_for_news(child);
  wake = std::min(wake, delayed_replies_.release(now));
  wake = std::min(wake, requests_.send_due(now, out));
  parent_.give_back_unwanted(now, out);
  return wake;
}

void Tree::remove_ended_children() {
  std::vector<JobId> done;
  for (const auto& [id, child] : children_.all()) {
    if (!child.is_running() && collector_.is_done_with(id)) done.push_back(id);
  }
  for (const auto id : done) {
    collector_.forget_child(id);
    children_.remove(id);
  }
}

void Tree::announce_children(Outbox& out) {
  auto rows = children_.rows();
  for (auto& row : rows) row.resize_state = resizer_.progress_of(row.job);
  if (children_.announce(std::move(rows), out)) spreader_.reconsider();
}

void Tree::forget(JobId job) {
  parent_.forget(job);
  history_.forget(job);
}

void Tree::check_invariants() const {
  children_.check_invariants();
  resizer_.check_invariants();
  portions_.check_invariants();
  collector_.check_invariants();
}

}  // namespace rota::tree
