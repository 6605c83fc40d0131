#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "core/messages/scheduling.hpp"

namespace rota::resource {

/// For this long, a task that has completed elsewhere shows that failures are the worker's fault.
/// After that, the job may have come to tasks that would fail anywhere.
inline constexpr Duration span_of_a_success = std::chrono::minutes{1};

/// Says how well the workers that are not suspected could take over, from the worst to the best.
enum class Alternative : std::uint8_t {
  none,    ///< Too few of them could run the tasks.
  busy,    ///< Enough of them could, but they are full of other work.
  idle,    ///< Enough of them have room now.
  proven,  ///< Such tasks run on them, or have just completed there.
};

/// Follows the failures of one set of tasks, which is one job or all jobs, on each worker. A worker
/// on which they fail too many times in a row is a *suspect*. While other workers promise better,
/// the suspicion is *enforced*: the suspects are avoided, apart from single *trials* at growing
/// intervals. One success clears a worker.
/// Invariant: there are trials only while the suspicion is enforced, and only on suspects.
class Suspicion {
 public:
  /// It takes at least `least_failures` in a row to make a worker a suspect.
  explicit Suspicion(std::int64_t least_failures) : least_failures_(least_failures) {}

  /// A failure that does not count towards the worker's streak can still end its trial.
  void on_failure(WorkerId worker, const Attempt& attempt, TimePoint now, bool counts);
  void on_success(WorkerId worker, TimePoint now);
  /// Notes an end that says nothing about the worker. If it was a trial, another is due at once.
  void on_interruption(WorkerId worker, AttemptId attempt);
  /// Returns whether the attempt is a trial.
  bool on_start(WorkerId worker, AttemptId attempt, TimePoint now);
  void forget(WorkerId worker);
  /// Notes that a worker has closed, so that the alternative to the suspects may have gone.
  void on_worker_closed() { must_review_ = must_review_ || is_enforced_; }

  /// If a review is due, opens the trials whose time has come and decides anew whether to enforce.
  void review(TimePoint now, const std::function<Alternative()>& find_alternative);
  /// Returns when `review` is next due. `TimePoint::min()` means at once.
  TimePoint next_review() const;
  /// Returns the lists for the policy, if they have changed since the last call.
  std::optional<Avoided> take_news();

  bool is_enforced() const { return is_enforced_; }
  bool suspects(WorkerId worker) const;
  /// Returns how many tasks have failed on the worker in a row.
  std::int64_t failures_on(WorkerId worker) const;
  /// Returns when the first of the suspects' failed tasks started, or `never` without a suspect.
  TimePoint first_failed_start() const;
  /// Returns the suspects if such tasks have run or completed elsewhere meanwhile, or else none.
  std::vector<WorkerId> proven_bad() const;

  void check_invariants() const;

 private:
  /// These are the failures on one worker since its last success.
  struct Streak {
    std::int64_t failures = 0;
    TimePoint first_start{};
    Duration longest_failure{};
    bool is_suspect = false;
    Duration trial_interval{};
    bool is_trial_open = false;  ///< The worker may take one task, which will be its trial.
    std::optional<AttemptId> trial;
    /// This is when the next trial opens, or when the one that runs has lasted long enough to pass.
    TimePoint due = never;
  };

  std::int64_t failures_for_suspicion() const;
  /// Decides whether the suspicion is enforced, and schedules or cancels the trials accordingly.
  void judge(Alternative alternative, TimePoint now);

  std::int64_t least_failures_;
  std::map<WorkerId, Streak> streaks_;
  TimePoint last_success_{};
  TimePoint last_judged_{};
  // These two give the recent rate of failure on workers that have turned out to be sound.
  double sound_ends_ = 0;
  double sound_failures_ = 0;
  bool is_enforced_ = false;
  bool is_proven_ = false;        ///< Such tasks have done well elsewhere while it was enforced.
  bool has_new_suspect_ = false;  ///< A worker has become a suspect since the last judgement.
  bool must_review_ = false;
  bool has_news_ = false;
};

}  // namespace rota::resource
