#pragma once

#include <functional>
#include <map>
#include <set>

#include "core/messages/scheduling.hpp"

namespace rota::resource {

/// For this long, a task that has completed elsewhere shows that failures are the worker's fault.
/// After that, the job may have come to tasks that would fail anywhere.
inline constexpr Duration span_of_a_success = std::chrono::minutes{1};

/// What speaks for the workers that are not suspected, from the weakest to the strongest.
enum class Alternative : std::uint8_t {
  none,    ///< Too few of them could run the tasks.
  busy,    ///< Enough could, but they are full of other work.
  idle,    ///< Enough have room now.
  proven,  ///< Such tasks run on them, or have just completed there.
};

/// Follows the failures of one set of tasks on each worker. A worker on which they fail too many
/// times in a row is a *suspect*. While other workers promise better, the suspects are avoided,
/// apart from single trials at growing intervals. One success clears a worker.
class Suspicion {
 public:
  explicit Suspicion(std::int64_t least_failures) : least_failures_(least_failures) {}

  /// A failure that does not count can still end a trial.
  void on_failure(WorkerId worker, const Attempt& attempt, TimePoint now, bool counts);
  void on_success(WorkerId worker, TimePoint now);
  /// For an attempt that has ended with neither.
  void on_interruption(WorkerId worker, AttemptId attempt);
  /// Returns whether the attempt is a trial.
  bool on_start(WorkerId worker, AttemptId attempt, TimePoint now);
  void forget(WorkerId worker);
  /// The workers have changed, so that an alternative may have gone.
  void doubt() { must_review_ = must_review_ || is_enforced_; }

  /// Judges afresh if that is due, and opens the trials whose time has come.
  void review(TimePoint now, const std::function<Alternative()>& find_alternative);
  /// When `review` is next due. `TimePoint::min()` means at once.
  TimePoint next_review() const;
  /// The lists for the policy, if they have changed since the last call.
  std::optional<Avoided> take_news();

  /// Whether the suspects are avoided.
  bool is_enforced() const { return is_enforced_; }
  bool suspects(WorkerId worker) const;
  /// How many tasks have failed there in a row.
  std::int64_t failures_on(WorkerId worker) const;
  /// When the first of the suspects' failed tasks started.
  TimePoint began() const;
  /// The suspects, if such tasks have run or completed elsewhere meanwhile.
  std::vector<WorkerId> proven_bad() const;

 private:
  struct Streak {
    std::int64_t failures = 0;
    TimePoint began{};
    Duration longest{};  ///< Of the failed attempts.
    bool is_suspect = false;
    Duration interval{};  ///< Between trials.
    bool is_trial_open = false;
    std::optional<AttemptId> trial;
    /// When the next trial opens, or when the one that runs has lasted long enough to pass.
    TimePoint due = never;
  };

  std::int64_t failures_for_suspicion() const;
  void judge(Alternative alternative, TimePoint now);

  std::int64_t least_failures_;
  std::map<WorkerId, Streak> streaks_;
  TimePoint last_success_{};
  TimePoint last_judged_{};
  // The recent rate of failure on workers that are sound.
  double sound_ends_ = 0;
  double sound_failures_ = 0;
  bool is_enforced_ = false;
  bool is_proven_ = false;
  bool has_new_suspect_ = false;  ///< Since it was last judged.
  bool must_review_ = false;
  bool has_news_ = false;
};

}  // namespace rota::resource
