#include "core/queue/maintenance.hpp"

#include <algorithm>

#include "core/model/text.hpp"

namespace rota::queue {

std::string Maintenance::check(const std::vector<std::string>& names) const {
  if (site_.is_child())
    return site_.path + " is a child, and the workers belong to the root: address that";
  for (const auto& name : names) {
    if (workers_.find_by_name(name) == nullptr && !notes_.contains(name))
      return "there is no worker " + in_quotes(name) + " (`rota workers` lists the workers)";
  }
  return {};
}

WorkerNote Maintenance::note_of(const std::string& name) const {
  const auto found = notes_.find(name);
  return found == notes_.end() ? WorkerNote{} : found->second;
}

void Maintenance::set_note(const std::string& name, WorkerNote note) {
  if (note.drain_reason || note.gone) {
    jobs_.record(record::WorkerNoted{name, notes_[name] = std::move(note)});
  } else if (notes_.erase(name) > 0) {
    jobs_.record(record::WorkerNoted{name, std::nullopt});
  }
}

void Maintenance::on_set_drained(const Caller& caller, SetDrained&& request, Outbox& out) {
  if (auto problem = check(request.names); !problem.empty()) {
    out.reply(caller, Failure{.message = std::move(problem), .bad_input = true});
    return;
  }
  std::vector<SetDrained> kept_reasons;
  for (const auto& name : request.names) {
    auto note = note_of(name);
    if (!request.drained) note.drain_reason.reset();
    // A second drain without a reason, such as one that only waits, keeps the first one's.
    if (request.drained && request.outlasts_worker &&
        (!note.drain_reason || !request.reason.empty()))
      note.drain_reason = request.reason;
    const auto reason = note.drain_reason.value_or(request.reason);
    if (const auto* worker = workers_.find_by_name(name))
      jobs_.record(workers_.set_drained(worker->id, request.drained, reason));
    set_note(name, std::move(note));
    if (reason != request.reason) kept_reasons.push_back({{name}, true, reason});
  }
  commits_.after_commit().pass_on(caller, Role::resource, std::move(request));
  for (auto& drain : kept_reasons) commits_.after_commit().send(Role::resource, std::move(drain));
}

void Maintenance::on_remove(const Caller& caller, const RemoveWorkers& request, Outbox& out) {
  auto problem = check(request.names);
  for (const auto& name : request.names) {
    if (problem.empty() && workers_.find_by_name(name) != nullptr)
      problem = "the worker " + in_quotes(name) + " has not gone: end its process first";
  }
  if (!problem.empty()) {
    out.reply(caller, Failure{.message = std::move(problem), .bad_input = true});
    return;
  }
  for (const auto& name : request.names) set_note(name, {});
  commits_.after_commit().reply(caller, Done{});
}

void Maintenance::on_joining(WorkerInfo& worker, Outbox& out) {
  if (!notes_.contains(worker.name)) return;
  const auto reason = note_of(worker.name).drain_reason;
  set_note(worker.name, {.drain_reason = reason});
  if (!reason) return;
  worker.drained = true;
  worker.drain_reason = *reason;
  out.send(Role::resource, SetDrained{{worker.name}, true, *reason});
}

void Maintenance::on_left(const WorkerInfo& worker, bool is_lost, TimePoint now) {
  // A newcomer may have taken the name already.
  if (site_.is_child() || workers_.find_by_name(worker.name) != nullptr) return;
  auto note = note_of(worker.name);
  const bool was_to_leave = !is_lost && (worker.is_transient || phase_.is_stopping());
  if ((was_to_leave || worker.emulated) && !note.drain_reason) return;
  note.gone = worker;
  note.gone_at = jobs_.wall_clock().at(now);
  set_note(worker.name, std::move(note));
  if (notes_.size() <= most_gone_workers) return;
  const auto oldest = std::ranges::min_element(notes_, {}, [](const auto& entry) {
    return std::pair{entry.second.drain_reason.has_value(), entry.second.gone_at};
  });
  if (!oldest->second.drain_reason) set_note(std::string{oldest->first}, {});
}

std::vector<WorkerNote> Maintenance::gone_workers() const {
  std::vector<WorkerNote> gone;
  for (const auto& [name, note] : notes_) {
    if (note.gone) gone.push_back(note);
  }
  return gone;
}

}  // namespace rota::queue
