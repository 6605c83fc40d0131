#include "core/jobs/sizer.hpp"

#include <algorithm>

namespace rota::jobs {
namespace {

/// Returns the amount that a task has run out of, if Rota had guessed that amount, or else null.
std::int64_t Footprint::*outgrown_guess(const JobOptions& options, Position position,
                                        Outcome outcome) {
  if (!options.is_sized_by_rota()) return nullptr;
  const auto stated = options.request_of_task(position).each;
  if (outcome == Outcome::out_of_memory && stated.mem_bytes == 0) return &Footprint::mem_bytes;
  if (outcome == Outcome::out_of_disk && stated.disk_bytes == 0) return &Footprint::disk_bytes;
  return nullptr;
}

/// Finds the room that comes closest to what a task is guessed to need.
class ClosestRoom {
 public:
  ClosestRoom(const Request& stated, const Footprint& wanted)
      : stated_(stated), need_(stated.each) {
    wanted.put_in(need_);
  }

  /// Returns whether the room holds all that is wanted.
  bool consider(const Resources& room) {
    if (!stated_.suits(room)) return false;
    if (!best_ || room.shortfall(need_) < best_->shortfall(need_)) best_ = room;
    return room.covers(need_);
  }
  Footprint cut() const { return Footprint::of(best_ ? least_of(*best_, need_) : need_); }

 private:
  const Request& stated_;
  Resources need_;
  std::optional<Resources> best_;
};

/// Returns the request whose workers the job's guess must fit. All a job's tasks share one guess,
/// although `rota retry` may have resized some, so each size is served in turn.
Request size_to_serve(const Job& job) {
  const auto& options = job.options();
  if (!options.amendments) return options.request;
  const auto sizes =
      split_by_size((job.waiting() - job.flags.held - job.flags.blocked) + job.running,
                    options.request, options.amendments.get());
  const auto first =
      std::ranges::find_if(sizes, [](const auto& size) { return !size.tasks.empty(); });
  return first != sizes.end() ? first->request : options.request;
}

auto find_raise(Job& job, Position position) {
  return std::ranges::find(job.flags.raised, position,
                           [](const auto& raise) { return raise.first; });
}

}  // namespace

Footprint Sizer::known_need(const Job& job) const {
  auto need = categories_.need_of(job.facts->category);
  need.raise_to(job.options().size->least);
  for (const auto& [position, raised] : job.flags.raised) need.raise_to(raised);
  return need;
}

Footprint Sizer::cut_to_workers(const Request& stated, const Footprint& wanted) const {
  ClosestRoom machine{stated, wanted};
  for (const auto& capacity : workers_.machines())
    machine.consider(workers_.overcommitted(capacity));
  ClosestRoom worker{stated, machine.cut()};
  for (const auto& [id, info] : workers_.all()) {
    if (stated.rules->admits(info.labels, info.taints) &&
        worker.consider(workers_.overcommitted(info.capacity)))
      break;
  }
  return worker.cut();
}

Request Sizer::request_of(const Job& job) const {
  const auto& options = job.options();
  auto request = options.request;
  if (!options.is_sized_by_rota()) return request;
  const bool learns = options.size->mode == SizeMode::learn;
  const auto learned = categories_.need_of(job.facts->category);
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
  cut_to_workers(size_to_serve(job), wanted).put_in(request.each);
  return request;
}

bool Sizer::raise_guess(Job& job, Position position, const Request& granted, const Result& result) {
  const auto& options = job.options();
  const auto amount = outgrown_guess(options, position, result.outcome);
  if (amount == nullptr || options.origin || !options.requeue ||
      job.flags.cancelling.contains(position))
    return false;
  const auto had = Footprint::of(granted.each).*amount;
  const auto earlier = find_raise(job, position);
  auto wanted = earlier == job.flags.raised.end() ? Footprint{} : earlier->second;
  // The task got less than it was to have, so no worker has more.
  if (had < wanted.*amount) return false;
  const auto used = result.used().*amount;
  wanted.*amount = std::max(2 * had, used + used / 4);
  if (cut_to_workers(options.request_of_task(position), wanted).*amount <= had) return false;
  if (earlier == job.flags.raised.end()) {
    job.flags.raised.emplace_back(position, wanted);
  } else {
    earlier->second = wanted;
  }
  changed_categories_.insert(job.facts->category);
  return true;
}

void Sizer::learn_from(Job& job, Position position, const Result& result, TimePoint now) {
  const auto& category = job.facts->category;
  auto used = result.used();
  // A sandbox that stayed empty is a measure too, but 0 would mean that nothing is known.
  if (result.staged) used.raise_to({.disk_bytes = 1});
  if (const auto raise = find_raise(job, position); raise != job.flags.raised.end()) {
    // Sampling can miss the peak at which the task's earlier attempt was stopped.
    used.raise_to({.mem_bytes = raise->second.mem_bytes / 2});
    job.flags.raised.erase(raise);
    changed_categories_.insert(category);
  }
  if (job.options().amendments) changed_categories_.insert(category);  // See `size_to_serve`.
  if (!result.succeeded()) return;
  for (auto& change : categories_.observe(category, used, now)) {
    changed_categories_.insert(change.name);
    jobs_.record(std::move(change));
  }
}

void Sizer::review_job(Job& job, Withdrawal& withdrawal) const {
  if (!job.is_program_sent) return;
  if (request_of(job) == existing(jobs_.sized_jobs(), job.id).offered_request) return;
  job.is_program_sent = false;
  withdrawal.take_back_offered(job);
}

void Sizer::review(Outbox& out) {
  if (!must_review_all_ && changed_categories_.empty()) return;
  Withdrawal withdrawal;
  if (std::exchange(must_review_all_, false)) {
    for (const auto& [id, sized] : jobs_.sized_jobs()) review_job(jobs_.at(id), withdrawal);
  }
  for (const auto& category : std::exchange(changed_categories_, {})) {
    for (const auto id : jobs_.of_category(category)) review_job(jobs_.at(id), withdrawal);
  }
  withdrawals_.send(std::move(withdrawal), out);
}

}  // namespace rota::jobs
