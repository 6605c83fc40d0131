// `--size`: what the policy is asked for, and what the end of an attempt teaches.
#include "core/queue/queue.hpp"

namespace rota::queue {
namespace {

/// What a task has run out of, if that was Rota's guess.
std::int64_t Footprint::*outgrown_guess(const JobOptions& options, Outcome outcome) {
  if (!options.is_sized_by_rota()) return nullptr;
  const auto& stated = options.request.each;
  if (outcome == Outcome::out_of_memory && stated.mem_bytes == 0) return &Footprint::mem_bytes;
  if (outcome == Outcome::out_of_disk && stated.disk_bytes == 0) return &Footprint::disk_bytes;
  return nullptr;
}

auto find_raise(Job& job, Position position) {
  return std::ranges::find(job.flags.raised, position,
                           [](const auto& raise) { return raise.first; });
}

}  // namespace

Footprint Queue::known_need(const Job& job) const {
  auto need = categories_.need_of(jobs_.sized().at(job.id).category);
  need.raise_to(job.options().size->least);
  for (const auto& raise : job.flags.raised) need.raise_to(raise.second);
  return need;
}

Footprint Queue::cut_to_workers(const Request& stated, const Footprint& wanted) const {
  const auto overcommit = settings_.mem_overcommit_milli();
  std::optional<Resources> best;
  auto need = stated.each;
  wanted.put_in(need);
  for (const auto& [id, worker] : workers_) {
    const auto room = worker.capacity.overcommitted(overcommit);
    if (!stated.suits(room) || !stated.rules->admits(worker.labels, worker.taints)) continue;
    if (room.covers(need)) return wanted;
    if (!best || room.shortfall(need) < best->shortfall(need)) best = room;
  }
  return best ? Footprint::of(least_of(*best, need)) : wanted;
}

Request Queue::sized_request(const Job& job) const {
  const auto& options = job.options();
  auto request = options.request;
  if (!options.is_sized_by_rota()) return request;
  const bool learns = options.size->mode == SizeMode::learn;
  const auto learned = categories_.need_of(jobs_.sized().at(job.id).category);
  auto least = known_need(job);
  least.raise_to(Categories::smallest);
  auto wanted = Footprint::of(request.each);
  if (wanted.mem_bytes == 0) {
    wanted.mem_bytes = least.mem_bytes;
    request.guess_mem = !learns || learned.mem_bytes == 0;
  }
  // Without a sandbox there is no measure of disk to learn from.
  if (wanted.disk_bytes == 0 && (!learns || options.staging)) {
    wanted.disk_bytes = least.disk_bytes;
    request.guess_disk = !learns || learned.disk_bytes == 0;
  }
  cut_to_workers(options.request, wanted).put_in(request.each);
  return request;
}

void Queue::review_sizes(Outbox& out) {
  Withdrawal withdrawal{.verb = Verb::update};
  const auto review = [&](JobId id) {
    auto& job = *jobs_.find(id);
    if (!job.introduced || sized_request(job) == jobs_.sized().at(id).request) return;
    job.introduced = false;
    if (!job.offered.empty()) take_back(job, TaskSet{job.offered}, withdrawal.message);
  };
  if (std::exchange(must_review_all_sizes_, false)) {
    for (const auto& entry : jobs_.sized()) review(entry.first);
  }
  for (const auto& category : std::exchange(changed_categories_, {})) {
    for (const auto id : jobs_.of_category(category)) review(id);
  }
  withdraw(std::move(withdrawal), out);
}

bool Queue::raise_guess(Job& job, Position position, const Request& granted, const Result& result) {
  const auto& options = job.options();
  const auto kind = outgrown_guess(options, result.outcome);
  if (kind == nullptr || options.origin || !options.requeue ||
      job.flags.cancelling.contains(position))
    return false;
  const auto had = Footprint::of(granted.each).*kind;
  const auto earlier = find_raise(job, position);
  auto wanted = earlier == job.flags.raised.end() ? Footprint{} : earlier->second;
  // It got less than it was to have, so that was all that there is.
  if (had < wanted.*kind) return false;
  const auto used = result.used().*kind;
  wanted.*kind = std::max(2 * had, used + used / 4);
  if (cut_to_workers(options.request, wanted).*kind <= had) return false;
  earlier == job.flags.raised.end() ? void(job.flags.raised.emplace_back(position, wanted))
                                    : void(earlier->second = wanted);
  changed_categories_.insert(jobs_.sized().at(job.id).category);
  return true;
}

void Queue::learn_from(Job& job, Position position, const Result& result) {
  const auto& category = jobs_.sized().at(job.id).category;
  auto used = result.used();
  // A sandbox that stayed empty is a measure too.
  if (result.staged) used.raise_to({0, 1});
  if (const auto raise = find_raise(job, position); raise != job.flags.raised.end()) {
    // Sampling can miss the peak at which it was stopped.
    used.raise_to({raise->second.mem_bytes / 2, 0});
    job.flags.raised.erase(raise);
    changed_categories_.insert(category);
  }
  if (!result.succeeded()) return;
  for (auto& change : categories_.observe(category, used, now_)) {
    changed_categories_.insert(change.name);
    jobs_.record(std::move(change));
  }
}

}  // namespace rota::queue
