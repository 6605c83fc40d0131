#pragma once

#include "occupancy.hpp"
#include "placer.hpp"
#include "ratings.hpp"

namespace rota::plugin {

/// Protects the first few jobs of a walk that have no room. A protected job holds no reservation.
/// It *objects* to a later job only if that would cost it more slowdown than waiting would cost the
/// later job.
class Protection {
 public:
  Protection(Pass& pass, const Occupancy& occupancy, Sizer& sizer, Placer& placer)
      : pass_(pass), occupancy_(occupancy), sizer_(sizer), placer_(placer) {}

  void offer(const Candidate& waiting);
  /// Returns the most urgent of the protected jobs, or null.
  Job* first() const { return protected_.empty() ? nullptr : protected_.front().candidate.job; }
  /// Returns a slot that starts now, on workers where nobody objects. If there is none, it gives
  /// the reason to `rota why`.
  std::optional<Slot> fit_now(const Candidate& candidate);
  /// Each start may put the protected jobs off.
  void on_start();

 private:
  struct Protected {
    Candidate candidate;
    bool is_planned = false;
    // The job has a slot if the limits of the running tasks give it one, and else a guessed
    // opening.
    std::optional<Slot> slot;
    std::optional<Occupancy::Opening> opening;
  };

  /// Returns the time until the job would fit, if anything says so.
  std::optional<double> plan(Protected& one);
  /// Adds the workers on which the job would take room that the protected one needs.
  void bar(const Protected& one, Job* job, std::vector<Worker>& barred);

  Pass& pass_;
  const Occupancy& occupancy_;
  Sizer& sizer_;
  Placer& placer_;
  std::vector<Protected> protected_;
};

}  // namespace rota::plugin
