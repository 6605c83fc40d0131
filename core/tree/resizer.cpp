#include "core/tree/resizer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <numeric>
#include "core/model/text.hpp"

namespace rota::tree {
namespace {

/// The parent asks for more this often while a child has less than it is to have, as after the loss
/// of a worker.
constexpr Duration reallocation_interval = std::chrono::seconds{1};
/// The parent asks a child this often whether it has reached its new size.
constexpr Duration resize_poll_interval = std::chrono::milliseconds{100};

Request size_of(const Resize& request) { return {.each = request.each, .nodes = request.nodes}; }

/// Returns the cores to which a child may pin tasks. One that is not pinned itself has them all.
DeviceIds cores_of(const Part& part, const WorkerInfo& worker) {
  if (!part.cores.empty()) return part.cores;
  if (worker.is_slice) return worker.slice_cores;
  DeviceIds all(worker.can_pin
                    ? std::min(static_cast<std::size_t>(worker.capacity.cpus_milli / whole),
                               worker.cpus.size())
                    : 0);
  std::iota(all.begin(), all.end(), 0U);
  return all;
}

}  // namespace

void Resizer::on_child_connected(JobId child) {
  auto& state = states_[child];
  state.slices.reset();
  state.must_review_slices = true;
}

void Resizer::on_attempt_changed(JobId child) {
  auto& state = states_[child];
  state = {.progress = state.progress,
           .must_review_slices = true,
           .slices = std::move(state.slices),
           .slices_batch = state.slices_batch,
           .next_send = state.next_send};
}

void Resizer::on_workers_changed() {
  for (auto& [child, state] : states_) state.must_review_slices = true;
}

std::string Resizer::path_of(JobId child) const {
  return path_below(parent_.site().path, children_.name_of(child));
}

std::string Resizer::check(const Resize& request) const {
  if (request.each.gpus_milli % whole != 0)
    return "a child takes whole GPUs, which its own jobs may then share";
  const auto* job = jobs_.find(request.child);
  if (job == nullptr || !job->options().child || job->is_finished())
    return "only a child that has not ended can be resized";
  if (request.elasticity.has_value() != job->options().child->elasticity.has_value()) {
    return path_of(request.child) +
           (request.elasticity ? " is a fixed child, so it has no share"
                               : " is an elastic child, so it has a share in place of a size");
  }
  if (parent_.has_room_for(size_of(request))) return {};
  const auto& site = parent_.site();
  return fmt::format("{} cannot have {}, for {} has only {}", path_of(request.child),
                     request_text(size_of(request)), site.path, site.size->text());
}

void Resizer::on_resize(const Caller& caller, const Resize& request, TimePoint now, Outbox& out) {
  if (auto problem = check(request); !problem.empty()) {
    out.reply(caller, Failure{.message = std::move(problem), .bad_input = true});
    return;
  }
  const auto* child = children_.find_running(request.child);
  if (child == nullptr || request.elasticity) {
    set_size(caller, request, out);
    return;
  }
  const auto& held = children_.row_of(*child).request;
  auto wanted = children_.to_hold(*child, size_of(request));
  if (held.holds(wanted)) {
    set_size(caller, request, out);
    return;
  }
  wanted.each = most_of(held.each, wanted.each);
  wanted.nodes = std::max(held.nodes, wanted.nodes);
  const auto number = reallocate(*child, wanted, now, out);
  waiting_clients_.emplace(number, WaitingClient{caller, request});
}

void Resizer::set_size(const Caller& caller, const Resize& request, Outbox& out) {
  auto& job = jobs_.at(request.child);
  jobs::Withdrawal withdrawal{.caller = caller};
  auto options = job.options();
  if (request.rules) options.request.rules = *request.rules;
  if (request.elasticity) {
    auto nesting = *options.child;
    nesting.elasticity = request.elasticity;
    options.child = share(std::move(nesting));
  } else {
    options.request.each = request.each;
    options.request.nodes = request.nodes;
    const auto misfit = workers_.describe_misfit(options.request);
    if (job.running.empty() && !misfit.empty() && !parent_.site().is_elastic())
      withdrawal.done.warnings.push_back(misfit + "; it waits for a worker to join");
  }
  withdrawals_.change_options(job, std::move(options), withdrawal);
  if (const auto state = states_.find(job.id); state != states_.end())
    state->second.must_review_slices = true;
  withdrawals_.send(std::move(withdrawal), out);
}

std::uint64_t Resizer::reallocate(const Child& child, const Request& size, TimePoint now,
                                  Outbox& out) {
  auto& state = existing(states_, child.id.job);
  ++state.unanswered_allocations;
  state.next_allocation = now + reallocation_interval;
  const auto number = numbers_.take();
  out.send(Role::resource, ResizeAllocation{.number = number,
                                            .attempt = *child.attempt,
                                            .each = size.each,
                                            .nodes = size.nodes,
                                            .program = jobs_.at(child.id.job).program,
                                            .guesses_memory = size.guess_mem});
  return number;
}

void Resizer::on_allocation_resized(AllocationResized&& news, Outbox& out) {
  const auto* attempt = attempts_.find(news.attempt.id);
  const auto found = attempt != nullptr ? states_.find(attempt->task.job) : states_.end();
  auto* state = found != states_.end() ? &found->second : nullptr;
  if (state != nullptr && news.number != 0) {
    ROTA_ASSERT(state->unanswered_allocations > 0);
    --state->unanswered_allocations;
  }
  const bool is_granted = news.problem.empty();
  // A child that has stated no memory makes do with less on each worker, to get another one.
  const bool makes_do = state != nullptr && news.mem_for_another_part > 0 &&
                        news.mem_for_another_part < attempt->row.request.each.mem_bytes;
  if (makes_do) {
    state->most_memory = news.mem_for_another_part;
    state->must_review_slices = true;
  }
  if (state != nullptr && is_granted) {
    if (news.attempt.request.nodes > attempt->row.request.nodes) state->next_allocation = {};
    if (news.attempt.request.each.mem_bytes <= state->most_memory) state->most_memory = unlimited;
    state->must_review_slices = true;
  }
  if (attempt != nullptr && is_granted) {
    auto names = workers_.names_of(news.attempt.parts);
    attempts_.resize(std::move(news.attempt), std::move(names));
  }

  const auto client = waiting_clients_.extract(news.number);
  if (!client) return;
  const auto& [caller, request] = client.mapped();
  if (state != nullptr &&
      (is_granted || (makes_do && request.nodes > attempt->row.request.nodes))) {
    set_size(caller, request, out);
    return;
  }
  out.reply(caller, Failure{fmt::format("{} keeps its size, for it cannot have {} now: {}",
                                        path_of(request.child), request_text(size_of(request)),
                                        is_granted ? "it has ended" : news.problem)});
}

void Resizer::on_slices_answered(JobId child, const Done& answer, TimePoint now) {
  auto& state = existing(states_, child);
  const bool runs = children_.at(child).is_running();
  if (runs && answer.tasks > 0) {
    state.progress = ResizeState::draining;
  } else if (runs && !answer.warnings.empty()) {
    state.progress = ResizeState::changing;  // The child is waiting for workers to join it.
  } else {
    state.progress = ResizeState::steady;
  }
  state.next_send = state.progress == ResizeState::steady ? never : now + resize_poll_interval;
  state.next_allocation = {};
}

// A child keeps the cores that it holds until it has drained, so that its tasks are not squeezed.
SetSlices Resizer::slices_of(const Child& child, const ChildResize& state) const {
  if (jobs_.find(child.id.job) == nullptr) return {};
  SetSlices result{.size = children_.size_of(child.id.job)};
  if (const auto& terms = result.size.elasticity) {
    result.machines = workers_.largest();
    for (auto& machine : result.machines)
      machine.mem_bytes = std::min(machine.mem_bytes, terms->limit.mem_bytes);
  }
  if (!child.is_running() || result.size.elasticity) return result;
  auto each = children_.usable_by(child).each;
  each.mem_bytes = std::min(each.mem_bytes, state.most_memory);
  for (const auto& part : children_.row_of(child).parts) {
    const auto* worker = workers_.find(part.worker);
    if (worker == nullptr || result.slices.size() == result.size.request.nodes) continue;
    auto gpus = part.gpus;
    gpus.resize(static_cast<std::size_t>(each.gpus_milli / whole));
    result.slices[{*child.attempt, part.worker}] = {each, std::move(gpus), cores_of(part, *worker)};
  }
  return result;
}

void Resizer::review_slices(const Child& child, ChildResize& state, TimePoint now) {
  auto slices = slices_of(child, state);
  if (state.slices && slices.size == state.slices->size && slices.slices == state.slices->slices &&
      slices.machines == state.slices->machines)
    return;
  requests_.drop_if([&](const ChildRequests::Pending& request) {
    return request.message.child == child.id && request.is_a<SetSlices>();
  });
  slices.serial = numbers_.take();
  state.slices = std::move(slices);
  state.progress = ResizeState::changing;
  state.next_send = now;
  // Were the child told sooner, a crash could leave it with more than it holds.
  attempts_.record_changes();
  state.slices_batch = jobs_.has_changes() ? jobs_.open_batch() : jobs_.open_batch() - 1;
  commits_.make_urgent();
}

TimePoint Resizer::advance(const Child& child, TimePoint now, Outbox& out) {
  auto& state = states_[child.id.job];
  if (state.unanswered_allocations > 0) return never;
  if (std::exchange(state.must_review_slices, false)) review_slices(child, state, now);
  if (!state.slices || !commits_.is_durable(state.slices_batch)) return never;
  if (now >= state.next_send) {
    state.next_send = never;
    auto slices = *state.slices;
    slices.portions = portions_.with(child.id.job);
    children_.ask(child, std::move(slices));
  }
  if (state.progress != ResizeState::steady) return state.next_send;
  if (!child.is_at_work() || state.slices->size.elasticity) return never;
  return adjust_allocation(child, state, now, out);
}

TimePoint Resizer::adjust_allocation(const Child& child, ChildResize& state, TimePoint now,
                                     Outbox& out) {
  auto wanted = children_.to_hold(child, children_.size_of(child.id.job).request);
  wanted.each.mem_bytes = std::min(wanted.each.mem_bytes, state.most_memory);
  const auto& held = children_.row_of(child).request;
  const bool holds_too_much = !wanted.holds(held);
  if ((!holds_too_much && held.holds(wanted)) || phase_.is_stopping()) return never;
  if (now < state.next_allocation) return state.next_allocation;
  if (holds_too_much) {
    wanted.each = least_of(held.each, wanted.each);
    wanted.nodes = std::min(held.nodes, wanted.nodes);
  } else {
    wanted.nodes = held.each.covers(wanted.each) ? held.nodes + 1 : held.nodes;
  }
  reallocate(child, wanted, now, out);
  return never;
}

ResizeState Resizer::progress_of(JobId child) const {
  const auto found = states_.find(child);
  return found == states_.end() ? ResizeState::steady : found->second.progress;
}

void Resizer::forget_removed_children() {
  std::erase_if(states_, [&](const auto& entry) { return children_.find(entry.first) == nullptr; });
}

}  // namespace rota::tree
