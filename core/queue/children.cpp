// What the queue does for jobs that are instances, and as the queue of such an instance.
#include <fmt/core.h>

#include "core/model/text.hpp"
#include "core/queue/queue.hpp"

namespace rota {

void Queue::announce_children(Outbox& out) {
  std::vector<ChildRow> rows;
  for (const auto id : jobs_.children()) {
    const auto& job = *jobs_.find(id);
    if (job.is_finished()) continue;
    const auto& child = *job.options().child;
    rows.push_back({id, child.name, child.choice.preset, job.options().request,
                    jobs_.history({id, 0}).attempts + 1, !job.running.empty()});
  }
  if (announced_children_ == rows) return;
  announced_children_ = rows;
  out.send(Role::family, Children{std::move(rows)});
}

std::string Queue::check_nesting(const JobOptions& options) {
  const auto& request = options.request;
  if (const auto& slice = site_.slice;
      slice && (!slice->each.covers(request.each) || request.nodes > slice->nodes)) {
    const auto size_text = [](const Request& one) {
      return resources_text(one.each) +
             (one.nodes > 1 ? fmt::format(" on each of {} workers", one.nodes) : "");
    };
    return fmt::format("a job needs {}, but {} has only what its own job asked for: {}",
                       size_text(request), site_.path, size_text(*slice));
  }
  if (!options.child) return {};
  if (!Nesting::is_name(options.child->name) || options.indices.is_array())
    return "the submission is malformed";
  for (const auto id : jobs_.children()) {
    const auto& other = *jobs_.find(id);
    if (!other.is_finished() && other.options().child->name == options.child->name)
      return fmt::format("job {} is already the child {}: choose another --name", raw(id),
                         options.child->name);
  }
  return {};
}

void Queue::on_stop(const Caller& caller, const Stop& request, Outbox& out) {
  if (site_.slice && request.mode == StopMode::keep_running) {
    out.reply(caller, Failure{"a child's tasks cannot outlast it: leave out --keep-running", true});
    return;
  }
  stoppers_.push_back(caller);
  if (request.when_empty) {
    stops_when_empty_ = true;
    return;
  }
  stopping_ = request.mode;
  out.send(Role::resource, Halt{request.mode});
}

void Queue::stop_if_empty(Outbox& out) {
  if (!stops_when_empty_ || stopping_ || jobs_.totals().unfinished() > 0) return;
  stopping_ = StopMode::drain;
  out.send(Role::resource, Halt{StopMode::drain});
}

}  // namespace rota
