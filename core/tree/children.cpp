#include "core/tree/children.hpp"

namespace rota::tree {

void Children::on_started(const jobs::RunningAttempt& attempt, bool is_recovered) {
  children_[attempt.task.job] = {.id = {attempt.task.job, attempt.row.number},
                                 .attempt = attempt.row.id,
                                 .is_caught_up = !is_recovered};
}

void Children::on_ended(JobId child) {
  requests_.drop_if([&](const auto& request) { return request.message.child.job == child; });
  existing(children_, child).attempt.reset();
}

bool Children::on_connected(const ChildId& child) {
  const auto found = children_.find(child.job);
  if (found == children_.end() || found->second.id != child) return false;
  found->second.has_connected = true;
  requests_.hurry(child);
  return true;
}

void Children::expect_news_from(const ChildId& child) {
  children_.try_emplace(child.job, RunningChild{.id = child});
}

void Children::remove(JobId child) {
  ROTA_ASSERT(!at(child).is_running());
  children_.erase(child);
  if (auto* job = jobs_.find(child)) jobs_.mark_offerable(*job);
}

void Children::ask(const RunningChild& child, ToChild::Request request, AttemptId portion) {
  requests_.add(
      {.child = child.id, .request = std::move(request), .has_ended = !child.is_running()},
      portion);
}

void Children::ask_to_drain(JobId child) {
  // A child with a command ends by itself, like any task.
  if (jobs_.at(child).options().child->has_command) return;
  auto& running = existing(children_, child);
  if (std::exchange(running.is_asked_to_drain, true)) return;
  ask(running, Stop{.mode = StopMode::drain, .stays = true});
}

std::vector<ChildRow> Children::rows() const {
  std::vector<ChildRow> rows;
  for (const auto id : jobs_.children()) {
    const auto& job = jobs_.at(id);
    if (job.is_finished()) continue;
    const auto& nesting = *job.options().child;
    ChildRow row{.job = id,
                 .name = nesting.name,
                 .preset = nesting.choice.preset,
                 .request = job.options().request,
                 .attempt = jobs_.history({id, 0}).attempts + 1,
                 .running = !job.running.empty()};
    if (const auto* child = find_running(id)) row.held = row_of(*child).request;
    rows.push_back(std::move(row));
  }
  return rows;
}

bool Children::announce(std::vector<ChildRow> rows, Outbox& out) {
  if (announced_ == rows) return false;
  announced_ = rows;
  out.send(Role::child_router, messages::Children{std::move(rows)});
  return true;
}

const RunningChild* Children::find(JobId child) const {
  const auto found = children_.find(child);
  return found == children_.end() ? nullptr : &found->second;
}

const RunningChild* Children::find_running(JobId child) const {
  const auto* found = find(child);
  return found != nullptr && found->is_running() ? found : nullptr;
}

const AttemptRow& Children::row_of(const RunningChild& child) const {
  ROTA_ASSERT(child.is_running());
  return attempts_.at(*child.attempt).row;
}

Request Children::usable_by(const RunningChild& child) const {
  auto size = jobs_.at(child.id.job).options().request;
  size.each = least_of(size.each, row_of(child).request.each);
  return size;
}

std::optional<JobId> Children::find_by_name(const std::string& name) const {
  for (const auto id : jobs_.children()) {
    const auto& job = jobs_.at(id);
    if (!job.is_finished() && job.options().child->name == name) return id;
  }
  return std::nullopt;
}

std::string Children::name_of(JobId child) const {
  const auto* job = jobs_.find(child);
  if (job == nullptr || !job->options().child) return std::to_string(raw(child));
  return job->options().child->name;
}

void Children::check_invariants() const {
  for (const auto& [id, child] : children_) {
    ROTA_ASSERT(child.id.job == id);
    if (!child.is_running()) continue;
    const auto& attempt = attempts_.at(*child.attempt);
    ROTA_ASSERT(attempt.task.job == id && attempt.row.number == child.id.attempt);
    ROTA_ASSERT(jobs_.children().contains(id));
  }
  for (const auto id : jobs_.children()) {
    const auto& job = jobs_.at(id);
    ROTA_ASSERT(job.running.empty() == (find_running(id) == nullptr));
    ROTA_ASSERT(job.offered.empty() || !children_.contains(id));
  }
}

}  // namespace rota::tree
