#include "core/tree/resizer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/model/text.hpp"

namespace rota::tree {
namespace {

/// The parent asks for more this often while a child has less than it is to have, as after the loss
/// of a worker.
constexpr Duration reallocation_interval = std::chrono::seconds{1};
/// The parent asks a child this often whether it has reached its new size.
constexpr Duration resize_poll_interval = std::chrono::milliseconds{100};

/// Returns whether a child that knows `earlier` must hear of `later`.
bool is_news(const SetSlices& later, const SetSlices& earlier) {
  const auto is_lost = [&](const auto& name) { return std::ranges::count(later.held, name) == 0; };
  return later.size != earlier.size || later.slices != earlier.slices ||
         std::ranges::any_of(earlier.held, is_lost);
}

Request size_of(const Resize& request) { return {.each = request.each, .nodes = request.nodes}; }

}  // namespace

void Resizer::on_child_started(JobId child, bool is_recovered) {
  // Nobody knows what an earlier epoch has told the child.
  states_[child] = {.must_review_slices = is_recovered};
}

void Resizer::on_worker_cpus_changed() {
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
  if (parent_.has_room_for(size_of(request))) return {};
  const auto& site = parent_.site();
  return fmt::format("{} cannot have {}, for {} has only {}", path_of(request.child),
                     request_text(size_of(request)), site.path, request_text(*site.slice));
}

void Resizer::on_resize(const Caller& caller, const Resize& request, TimePoint now, Outbox& out) {
  if (auto problem = check(request); !problem.empty()) {
    out.reply(caller, Failure{.message = std::move(problem), .bad_input = true});
    return;
  }
  const auto* child = children_.find_running(request.child);
  if (child == nullptr || children_.row_of(*child).request.holds(size_of(request))) {
    set_size(caller, request, out);
    return;
  }
  const auto& held = children_.row_of(*child).request;
  const auto number = reallocate(*child, most_of(held.each, request.each),
                                 std::max(held.nodes, request.nodes), now, out);
  waiting_clients_.emplace(number, WaitingClient{caller, request});
}

void Resizer::set_size(const Caller& caller, const Resize& request, Outbox& out) {
  auto& job = jobs_.at(request.child);
  jobs::Withdrawal withdrawal{.caller = caller};
  auto options = job.options();
  options.request.each = request.each;
  options.request.nodes = request.nodes;
  const auto misfit = workers_.describe_misfit(options.request);
  if (job.running.empty() && !misfit.empty())
    withdrawal.done.warnings.push_back(misfit + "; it waits for a worker to join");
  withdrawals_.change_options(job, std::move(options), withdrawal);
  if (const auto state = states_.find(job.id); state != states_.end())
    state->second.must_review_slices = true;
  withdrawals_.send(std::move(withdrawal), out);
}

std::uint64_t Resizer::reallocate(const RunningChild& child, const Resources& each,
                                  std::uint32_t nodes, TimePoint now, Outbox& out) {
  auto& state = existing(states_, child.id.job);
  ++state.unanswered_allocations;
  state.next_allocation = now + reallocation_interval;
  const auto number = numbers_.take();
  out.send(Role::resource, ResizeAllocation{.number = number,
                                            .attempt = *child.attempt,
                                            .each = each,
                                            .nodes = nodes,
                                            .program = jobs_.at(child.id.job).program});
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
  if (state != nullptr && is_granted) {
    if (news.attempt.request.nodes > attempt->row.request.nodes) state->next_allocation = {};
    state->must_review_slices = true;
  }
  if (attempt != nullptr && is_granted) {
    auto names = workers_.names_of(news.attempt.parts);
    attempts_.resize(std::move(news.attempt), std::move(names));
  }

  const auto client = waiting_clients_.extract(news.number);
  if (!client) return;
  const auto& [caller, request] = client.mapped();
  if (state != nullptr && is_granted) {
    set_size(caller, request, out);
    return;
  }
  out.reply(caller, Failure{fmt::format("{} keeps its size, for it cannot have {} now: {}",
                                        path_of(request.child), request_text(size_of(request)),
                                        is_granted ? "it has ended" : news.problem)});
}

void Resizer::on_slices_answered(JobId child, const Done& answer, TimePoint now) {
  auto& state = existing(states_, child);
  if (answer.tasks > 0) {
    state.progress = ResizeState::draining;
  } else if (!answer.warnings.empty()) {
    state.progress = ResizeState::changing;  // The child is waiting for workers to join it.
  } else {
    state.progress = ResizeState::steady;
  }
  state.next_send = state.progress == ResizeState::steady ? never : now + resize_poll_interval;
  state.next_allocation = {};
}

// A child keeps the cores that it holds until it has drained, so that its tasks are not squeezed.
SetSlices Resizer::slices_of(const RunningChild& child) const {
  const auto size = children_.usable_by(child);
  SetSlices result{.attempt = child.id.attempt, .size = {.each = size.each, .nodes = size.nodes}};
  for (const auto& part : children_.row_of(child).parts) {
    const auto* worker = workers_.find(part.worker);
    if (worker == nullptr) continue;
    result.held.push_back(worker->name);
    if (result.slices.size() == size.nodes) continue;
    Slice slice{.worker = worker->name,
                .capacity = size.each,
                .cpus = part.cores.empty() ? worker->cpus : worker->cpus_of(part.cores)};
    for (const auto gpu : part.gpus) slice.gpus.push_back(worker->gpu_name(gpu));
    result.slices.push_back(std::move(slice));
  }
  return result;
}

void Resizer::review_slices(const RunningChild& child, ChildResize& state, TimePoint now) {
  auto slices = slices_of(child);
  if (state.slices && !is_news(slices, *state.slices)) return;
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

TimePoint Resizer::advance(const RunningChild& child, TimePoint now, Outbox& out) {
  auto& state = existing(states_, child.id.job);
  if (state.unanswered_allocations > 0) return never;
  if (std::exchange(state.must_review_slices, false)) review_slices(child, state, now);
  if (!commits_.is_durable(state.slices_batch)) return never;
  if (now >= state.next_send) {
    ROTA_ASSERT(state.slices);
    state.next_send = never;
    children_.ask(child, *state.slices);
  }
  if (state.progress != ResizeState::steady) return state.next_send;
  return adjust_allocation(child, state, now, out);
}

TimePoint Resizer::adjust_allocation(const RunningChild& child, ChildResize& state, TimePoint now,
                                     Outbox& out) {
  const auto& wanted = jobs_.at(child.id.job).options().request;
  const auto& held = children_.row_of(child).request;
  const bool holds_too_much = !wanted.holds(held);
  if ((!holds_too_much && held.holds(wanted)) || phase_.is_stopping()) return never;
  if (now < state.next_allocation) return state.next_allocation;
  if (holds_too_much && !state.slices) {
    // The child was resized as it was starting, so it has yet to hear that it must shrink.
    state.must_review_slices = true;
    return now;
  }
  if (holds_too_much) {
    reallocate(child, least_of(held.each, wanted.each), std::min(held.nodes, wanted.nodes), now,
               out);
  } else {
    const auto nodes = held.each.covers(wanted.each) ? held.nodes + 1 : held.nodes;
    reallocate(child, wanted.each, nodes, now, out);
  }
  return never;
}

ResizeState Resizer::progress_of(JobId child) const {
  const auto found = states_.find(child);
  return found == states_.end() ? ResizeState::steady : found->second.progress;
}

void Resizer::check_invariants() const {
  for (const auto& [id, child] : children_.all())
    ROTA_ASSERT(states_.contains(id) == child.is_running());
  for (const auto& [id, state] : states_) {
    ROTA_ASSERT(children_.find(id) != nullptr);
    ROTA_ASSERT(state.slices ||
                (state.progress == ResizeState::steady && state.next_send == never));
  }
}

}  // namespace rota::tree
