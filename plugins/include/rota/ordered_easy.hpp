// These apply EASY backfill in an order of a policy's own.
#pragma once

#include <rota/preemptor.hpp>

namespace rota::plugin {

/// Returns whether any waiting job could start now. That is much quicker than asking about each.
inline bool has_room_for_any(Pass& pass) {
  for (Job* job = pass.first(); job != nullptr; job = pass.next_to_fit(job, {})) {
    if (pass.has_room(job)) return true;
  }
  return false;
}

/// A policy can file children's requests for room under this key, and serve them after its jobs.
inline constexpr LineKey line_of_leases{0, UINT64_MAX};

/// Splits what `Pass::lines` gives by priority, from the highest.
inline std::vector<std::span<const Line>> by_priority(std::span<const Line> lines) {
  std::vector<std::span<const Line>> parts;
  for (auto first = lines.begin(); first != lines.end(); first = parts.back().end())
    parts.emplace_back(first, std::find_if(first, lines.end(), [&](const Line& line) {
                         return line.priority != first->priority;
                       }));
  return parts;
}

/// Serves the jobs of one pass in the order in which it is given them. The first task that must
/// wait gets a reservation, and later ones start only if they do not delay it. The order may change
/// from pass to pass, so each walk begins by releasing the reservation of the last.
class EasyWalk {
 public:
  explicit EasyWalk(Pass& pass) : pass_(pass), preemptor_(pass) {
    for (Job* job : pass.reserved()) pass.release(job);
  }

  /// Starts the job's next task and returns true. Or else it preempts or keeps room for that task.
  bool start_next(Job* job) {
    const auto slot = pass_.fit_now(job);
    if (slot && start(job, *slot)) return true;
    if (preempt_for(job)) return false;
    keep_room_for(job);
    return false;
  }
  /// Does that for each of the job's tasks in turn. Returns whether any has started.
  bool serve(Job* job) {
    bool has_started = false;
    while (pass_.is_waiting(job) && start_next(job)) has_started = true;
    return has_started;
  }
  /// Does that for each job of the line with that key, if it is among the lines.
  void serve(std::span<const Line> lines, const LineKey& key) {
    const auto line = std::ranges::find(lines, key, &Line::key);
    for (Job* job = line != lines.end() ? line->first : nullptr; job != nullptr;
         job = pass_.next_in_line(job, key))
      serve(job);
  }
  /// Returns true if no job of that priority, or of a lower one, could start or preempt, and one
  /// that waits has had room kept for it. The rest of the walk may then be left out.
  bool is_over(std::int32_t priority) {
    if ((!has_reserved_ && !has_claimed_) || preemptor_.may_serve(priority)) return false;
    if (!is_any_room_left_) is_any_room_left_ = has_room_for_any(pass_);
    return !*is_any_room_left_;
  }

  // These are the steps of `start_next`, for a policy that has further rules.

  bool start(Job* job, const Slot& slot) {
    is_any_room_left_.reset();
    return pass_.start(job, slot);
  }
  /// Returns whether room is being cleared for all the job's tasks.
  bool preempt_for(Job* job) {
    preemptor_.make_room(job);
    return preemptor_.has_served(job);
  }
  /// Gives the job the reservation if that is still to be had. Behind jobs without a limit nothing
  /// can be reserved, so the first job that they leave without a slot claims its room instead.
  void keep_room_for(Job* job) {
    if (!has_claimed_ && pass_.has_no_slot(job)) {
      pass_.claim(job);
      has_claimed_ = true;
      is_any_room_left_.reset();
    } else if (const auto slot = has_reserved_ ? std::nullopt : pass_.earliest(job)) {
      pass_.reserve(job, *slot);
      has_reserved_ = true;
      is_any_room_left_.reset();
    }
  }

 private:
  Pass& pass_;
  Preemptor preemptor_;
  bool has_reserved_ = false;
  bool has_claimed_ = false;
  std::optional<bool> is_any_room_left_;  ///< This is unset after each change.
};

/// Is EASY backfill over the first `queue-depth` jobs. Within one priority, they go by `rank`.
class OrderedEasy : public Policy {
 public:
  explicit OrderedEasy(const Parameters& parameters) : depth_(parameters.number("queue-depth")) {}

  static Description describe() { return {.uses = {"queue-depth"}}; }

  void run(Pass& pass) override {
    pass.limit_depth(depth_);
    // Children's requests for room keep their order, and get only what the jobs leave.
    using Key = std::tuple<std::int64_t, bool, double>;
    std::vector<std::pair<Key, Job*>> jobs;
    for (Job* job = pass.first(); job != nullptr; job = pass.next(job)) {
      const auto info = pass.describe(job);
      jobs.push_back(
          {{-std::int64_t{info.priority}, info.is_lease, info.is_lease ? 0 : rank(info)}, job});
    }
    std::ranges::stable_sort(jobs, {}, &std::pair<Key, Job*>::first);
    EasyWalk walk{pass};
    for (const auto& [key, job] : jobs) {
      // A job past the depth may come into view.
      if (walk.serve(job) && std::ssize(jobs) == depth_) pass.request_pass(pass.now());
    }
  }

 protected:
  /// The job with the lowest rank goes first. Equal ranks go by submission.
  virtual double rank(const JobInfo& job) = 0;

 private:
  std::int64_t depth_;
};

}  // namespace rota::plugin
