#include "core/tree/children.hpp"

namespace rota::tree {

Child& Children::add(const ChildId& id, bool is_recovered) {
  const auto [entry, is_new] = children_.try_emplace(id.job);
  if (is_new) entry->second = {.id = id, .life = numbers_.take(), .is_caught_up = !is_recovered};
  return entry->second;
}

void Children::revive(JobId child) {
  auto& entry = at(child);
  entry = {.id = entry.id, .life = numbers_.take(), .has_ended = true};
}

void Children::remove(JobId child) {
  ROTA_ASSERT(!at(child).is_running());
  stop_asking(child);
  children_.erase(child);
  if (auto* job = jobs_.find(child)) jobs_.mark_offerable(*job);
}

bool Children::on_connected(const ChildId& child) {
  const auto found = children_.find(child.job);
  if (found == children_.end() || found->second.id != child) return false;
  found->second.has_connected = true;
  requests_.hurry(child);
  return true;
}

void Children::ask(const Child& child, ToChild::Request request, AttemptId portion) {
  if (!child.has_exited) requests_.add({child.id, std::move(request)}, portion);
}

void Children::stop_asking(JobId child) {
  requests_.drop_if([&](const auto& request) {
    return request.message.child.job == child && request.portion == AttemptId{};
  });
}

ChildRow Children::row_for(JobId id) const {
  ChildRow row{.job = id};
  if (const auto* job = jobs_.find(id); job != nullptr && job->options().child) {
    const auto& options = job->options();
    row.name = options.child->name;
    row.preset = options.child->choice.preset;
    row.request = options.request;
    row.run = options.child->id_of(id, jobs_.history({id, 0}).attempts + 1).run;
    row.nesting = options.child;
    row.priority = options.priority;
  }
  const auto* child = find(id);
  if (child == nullptr) return row;
  row.run = child->id.run;
  row.life = child->life;
  row.running = child->is_running();
  row.has_ended = child->has_ended;
  row.has_exited = child->has_exited;
  row.borrows_until = child->borrows_until;
  if (row.running && !row.size().elasticity) row.held = row_of(*child).request;
  return row;
}

std::vector<ChildRow> Children::rows() const {
  std::vector<ChildRow> rows;
  rows.reserve(children_.size());
  for (const auto& [id, child] : children_) rows.push_back(row_for(id));
  for (const auto id : jobs_.children()) {
    if (!children_.contains(id) && !jobs_.at(id).is_finished()) rows.push_back(row_for(id));
  }
  return rows;
}

bool Children::announce(messages::Children list, Outbox& out) {
  if (announced_ == list) return false;
  announced_ = list;
  out.send(Role::resource, list);
  out.send(Role::child_router, std::move(list));
  return true;
}

const Child* Children::find(JobId child) const {
  const auto found = children_.find(child);
  return found == children_.end() ? nullptr : &found->second;
}

const Child* Children::find_running(JobId child) const {
  const auto* found = find(child);
  return found != nullptr && found->is_running() ? found : nullptr;
}

const AttemptRow& Children::row_of(const Child& child) const {
  ROTA_ASSERT(child.is_running());
  return attempts_.at(*child.attempt).row;
}

TimePoint Children::deadline_of(const Child& child) const {
  return after(attempts_.at(child.attempt.value()).start, row_of(child).request.limit);
}

ChildSize Children::size_of(JobId child) const { return jobs_.at(child).options().child_size(); }

Request Children::to_hold(const Child& child, Request asked) const {
  if (asked.each.mem_bytes > 0) return asked;
  const auto& held = row_of(child).request.each;
  asked.each.mem_bytes = static_cast<std::int64_t>(
      held.mem_bytes * (static_cast<long double>(asked.each.cpus_milli) / held.cpus_milli));
  asked.guess_mem = true;
  return asked;
}

Request Children::usable_by(const Child& child) const {
  auto size = to_hold(child, size_of(child.id.job).request);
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
    ROTA_ASSERT(!child.has_ended && attempt.task.job == id);
    ROTA_ASSERT(child.id == jobs_.at(id).options().child->id_of(id, attempt.row.number));
    ROTA_ASSERT(jobs_.children().contains(id));
  }
  for (const auto id : jobs_.children()) {
    const auto& job = jobs_.at(id);
    ROTA_ASSERT(job.running.empty() == (find_running(id) == nullptr));
  }
}

}  // namespace rota::tree
