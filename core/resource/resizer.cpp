#include "core/resource/resizer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/model/text.hpp"

namespace rota::resource {
namespace {

std::string shortage_text(const std::string& worker, const Resources& free, const Resources& need) {
  const auto lacking = free.lacking(need);
  const auto name = lacking.empty() ? "gpus" : lacking.front();
  return fmt::format("worker {} has {} for it, counting what it holds{}", worker,
                     amount_text(name, std::max<std::int64_t>(free.amount_of(name), 0)),
                     lacking.empty() ? ", but in fractions of several devices" : "");
}

bool runs_on_every_worker(const Allocation& allocation) {
  return allocation.phase == Allocation::Phase::launched && allocation.is_booked &&
         !allocation.stopping && !allocation.ranks.has_any_ended();
}

}  // namespace

void Resizer::resize(const ResizeAllocation& request, TimePoint now) {
  missing_parts_.remove(request.attempt);
  auto* allocation = allocations_.find(request.attempt);
  if (allocation == nullptr || !runs_on_every_worker(*allocation)) {
    refuse(request, "it is starting or ending");
    return;
  }
  const auto& attempt = allocation->attempt;
  const auto old_nodes = attempt.parts.size();

  // What the attempt holds counts as free while its new size is planned.
  allocations_.unbook(*allocation, now);
  auto planned = attempt;
  planned.request.guess_mem = request.guesses_memory;
  planned.request.rules = request.program.options->request.rules;
  auto problem = refit_parts(planned, with_memory_that_is_free(planned, request.each));
  if (problem.empty()) problem = add_parts(planned, request.nodes);
  if (problem.empty()) allocations_.resize(*allocation, std::move(planned));
  allocations_.book(*allocation, now);
  if (!problem.empty()) {
    // A client's wish for more workers is not the job's size until it has been granted.
    if (old_nodes < request.nodes && request.nodes <= request.program.options->request.nodes)
      missing_parts_.add(attempt, now);
    refuse(request, std::move(problem), memory_for_another_part(attempt));
    return;
  }

  publish(attempt, request.number);
  workers_.launch(attempt, request.program, old_nodes);
  for (std::size_t rank = request.nodes; rank < old_nodes; ++rank)
    sessions_.orders_for(attempt.parts[rank].worker).stops.push_back(attempt.id);
}

Resources Resizer::with_memory_that_is_free(const Attempt& attempt, Resources each) const {
  if (!attempt.request.guess_mem) return each;
  for (const auto& part : attempt.parts) {
    const auto free = allocations_.room_on(part.worker).free().mem_bytes;
    each.mem_bytes = std::min(each.mem_bytes, std::max(free, attempt.request.each.mem_bytes));
  }
  return each;
}

std::string Resizer::refit_parts(Attempt& attempt, const Resources& each) const {
  const bool grows = !attempt.request.each.covers(each);
  attempt.request.each = each;
  for (auto& part : attempt.parts) {
    const auto& worker = workers_.at(part.worker);
    if (grows && !worker.is_open)
      return fmt::format("worker {} is drained or unreachable", worker.info.name);
    const auto& room = allocations_.room_on(part.worker);
    const auto gpus = room.pick_gpus(each.gpus_milli, part.gpus);
    if (!gpus || (grows && !room.free().covers(each)))
      return shortage_text(worker.info.name, room.free(), each);
    part.gpus = *gpus;
    part.cores = room.pick_cores(attempt.request, part.cores);
  }
  return {};
}

std::string Resizer::add_parts(Attempt& attempt, std::uint32_t nodes) const {
  const auto old_nodes = attempt.parts.size();
  for (const auto& [name, id] : workers_.by_name()) {
    if (attempt.parts.size() >= nodes) break;
    if (!may_get_new_part(workers_.at(id), attempt)) continue;
    const auto& room = allocations_.room_on(id);
    if (auto gpus = room.fit(attempt.request.each)) {
      attempt.parts.push_back(
          {.worker = id, .gpus = std::move(*gpus), .cores = room.pick_cores(attempt.request)});
    }
  }
  attempt.request.nodes = static_cast<std::uint32_t>(attempt.parts.size());
  if (attempt.parts.size() >= nodes) return {};
  return fmt::format("it needs {} with {} free, and there is room on {}",
                     counted(static_cast<std::int64_t>(nodes - old_nodes), "more worker"),
                     resources_text(attempt.request.each), attempt.parts.size() - old_nodes);
}

bool Resizer::may_get_new_part(const Worker& worker, const Attempt& attempt) const {
  const auto id = worker.info.id;
  // A worker that is about to forget an earlier part of the attempt would forget the new one too.
  return worker.is_open && !allocations_.attempts_on(id).contains(attempt.id) &&
         !sessions_.is_about_to_forget(id, attempt.id) &&
         attempt.start <= attempt.request.latest_start(worker.info.ends) &&
         allocations_.may_host(worker.info, *attempt.request.rules);
}

std::int64_t Resizer::memory_for_another_part(const Attempt& attempt) const {
  if (!attempt.request.guess_mem) return 0;
  auto need = attempt.request.each;
  need.mem_bytes = 0;
  std::int64_t most = 0;
  for (const auto& [id, worker] : workers_.by_id()) {
    const auto& room = allocations_.room_on(id);
    if (may_get_new_part(worker, attempt) && room.fit(need))
      most = std::max(most, room.share_of_memory(need.cpus_milli));
  }
  return most;
}

void Resizer::refuse(const ResizeAllocation& request, std::string problem, std::int64_t mem_bytes) {
  news_.attempt_resized({.number = request.number,
                         .attempt = {.id = request.attempt},
                         .problem = std::move(problem),
                         .mem_for_another_part = mem_bytes});
}

void Resizer::drop_part(Allocation& allocation, std::size_t rank, TimePoint now) {
  allocations_.drop_part(allocation, rank, now);
  publish(allocation.attempt);
}

void Resizer::publish(const Attempt& attempt, std::uint64_t request_number) {
  for (const auto& part : attempt.parts) {
    if (auto* orders = sessions_.find_orders(part.worker))
      orders->resized_attempts.push_back(attempt);
  }
  news_.tell_policy(Allocated{attempt});
  news_.attempt_resized({.number = request_number, .attempt = attempt});
}

}  // namespace rota::resource
