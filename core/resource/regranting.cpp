// A child's allocation grows and shrinks while it runs. Like a longer time limit, growth does not
// pass through the policy: it takes what is free at that moment, or is refused.
#include <fmt/core.h>

#include <algorithm>

#include "core/model/text.hpp"
#include "core/resource/allocator.hpp"

namespace rota::resource {
namespace {

std::string shortage_text(const std::string& worker, const Resources& free, const Resources& need) {
  const auto lacking = free.lacking(need);
  const auto name = lacking.empty() ? "gpus" : lacking.front();
  return fmt::format("worker {} has {} for it, counting what it holds{}", worker,
                     amount_text(name, std::max<std::int64_t>(free.amount_of(name), 0)),
                     lacking.empty() ? ", but in fractions of several devices" : "");
}

}  // namespace

// Scattered fractions can leave no core whole; the task then runs unpinned.
DeviceIds Allocator::cores_for(const Worker& worker, const Request& request,
                               const DeviceIds& before) {
  if (!request.pin || !worker.info.can_pin) return {};
  const auto amount = request.each.cpus_milli;
  const auto kept = before.empty() ? std::nullopt : worker.cores.pick_after(before, amount);
  return kept ? *kept : worker.cores.pick(amount).value_or(DeviceIds{});
}

void Allocator::on_regrant(const ResizeAllocation& request) {
  auto* allocation = find(request.attempt);
  if (allocation == nullptr || allocation->phase != Phase::launched || allocation->stopping ||
      std::ranges::count(allocation->done, true) > 0) {
    progress_.regranted.push_back({request.number, {request.attempt}, "it is starting or ending"});
    return;
  }
  auto& attempt = allocation->attempt;
  const auto had = attempt.parts.size();
  auto next = attempt;
  hold_resources(attempt, -1);
  auto problem = refit_parts(next, request.each);
  if (problem.empty()) problem = add_parts(next, request.nodes);
  if (problem.empty()) attempt = std::move(next);
  for (auto rank = had; rank < attempt.parts.size(); ++rank) {
    find(attempt.parts[rank].worker)->attempts.insert(attempt.id);
    allocation->done.emplace_back(false);
  }
  hold_resources(attempt, 1);
  if (!problem.empty()) {
    progress_.regranted.push_back({request.number, {attempt.id}, std::move(problem)});
    return;
  }
  publish(attempt, request.number);
  launch(*allocation, request.program, had);
  for (std::size_t rank = request.nodes; rank < had; ++rank)
    orders_for(*find(attempt.parts[rank].worker)).stops.push_back(attempt.id);
}

std::string Allocator::refit_parts(Attempt& attempt, const Resources& each) {
  const bool grows = !attempt.request.each.covers(each);
  attempt.request.each = each;
  for (auto& part : attempt.parts) {
    const auto& worker = *find(part.worker);
    const auto gpus = worker.ledger.gpus().pick_after(part.gpus, each.gpus_milli);
    if (grows && !is_open(worker))
      return fmt::format("worker {} is drained or unreachable", worker.info.name);
    if (!gpus || (grows && !worker.ledger.free().covers(each)))
      return shortage_text(worker.info.name, worker.ledger.free(), each);
    part.gpus = *gpus;
    part.cores = cores_for(worker, attempt.request, part.cores);
  }
  return {};
}

std::string Allocator::add_parts(Attempt& attempt, std::uint32_t nodes) {
  const auto had = attempt.parts.size();
  for (auto name = names_.begin(); name != names_.end() && attempt.parts.size() < nodes; ++name) {
    const auto& worker = *find(name->second);
    // One that is about to forget an earlier part of this attempt would forget the new one with it.
    if (!is_open(worker) || worker.attempts.contains(attempt.id) ||
        std::ranges::count(worker.orders.recorded, attempt.id) > 0 ||
        attempt.start > attempt.request.latest_start(worker.info.ends) ||
        !may_host(worker, *attempt.request.rules))
      continue;
    if (auto gpus = worker.ledger.fit(attempt.request.each))
      attempt.parts.push_back(
          {worker.info.id, std::move(*gpus), cores_for(worker, attempt.request)});
  }
  attempt.request.nodes = static_cast<std::uint32_t>(attempt.parts.size());
  if (attempt.parts.size() >= nodes) return {};
  return fmt::format("it needs {} with {} free, and there is room on {}",
                     counted(static_cast<std::int64_t>(nodes - had), "more worker"),
                     resources_text(attempt.request.each), attempt.parts.size() - had);
}

void Allocator::drop_part(Allocation& allocation, std::size_t rank) {
  auto& attempt = allocation.attempt;
  const auto place = static_cast<std::ptrdiff_t>(rank);
  hold_resources(attempt, -1);
  if (auto* worker = find(attempt.parts[rank].worker)) worker->attempts.erase(attempt.id);
  attempt.parts.erase(attempt.parts.begin() + place);
  allocation.done.erase(allocation.done.begin() + place, allocation.done.begin() + place + 1);
  --attempt.request.nodes;
  hold_resources(attempt, 1);
  publish(attempt);
}

void Allocator::publish(const Attempt& attempt, std::uint64_t number) {
  for (const auto& part : attempt.parts) {
    if (auto* worker = find(part.worker)) orders_for(*worker).regrants.push_back(attempt);
  }
  changes_.events.emplace_back(Allocated{attempt});
  progress_.regranted.push_back({number, attempt, {}});
}

}  // namespace rota::resource
