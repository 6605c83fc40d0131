#include "protection.hpp"

#include <utility>

namespace rota::plugin {
namespace {

constexpr std::size_t most_protected = 4;
/// The harm to a job counts only this much if its start is a guess.
constexpr double weight_of_a_guess = 0.5;

}  // namespace

void Protection::offer(const Candidate& waiting) {
  if (protected_.size() < most_protected) protected_.push_back({.candidate = waiting});
}

void Protection::on_start() {
  for (auto& one : protected_) one.is_planned = false;
}

std::optional<double> Protection::plan(Protected& one) {
  if (!std::exchange(one.is_planned, true)) {
    one.slot = pass_.earliest(one.candidate.job);
    one.opening = one.slot ? std::nullopt : occupancy_.opening_for(pass_, one.candidate.job);
  }
  if (one.slot) return seconds_in(one.slot->start - pass_.now());
  return one.opening ? std::optional{one.opening->in_s} : std::nullopt;
}

void Protection::bar(const Protected& one, Job* job, std::vector<Worker>& barred) {
  if (one.slot) {
    for (const auto worker : one.slot->workers) {
      if (!pass_.fit_together(job, one.candidate.job, worker, one.slot->start))
        barred.push_back(worker);
    }
  } else if (one.opening) {
    const auto size = sizer_.of(pass_.describe(job));
    for (const auto& [worker, spare] : one.opening->spare) {
      if (!spare.covers(size)) barred.push_back(worker);
    }
  }
}

std::optional<Slot> Protection::fit_now(const Candidate& candidate) {
  std::vector<Worker> barred;
  Job* objector = nullptr;
  double objection_s = 0;
  for (auto& one : protected_) {
    const auto in_s = plan(one);
    if (!in_s) continue;
    const auto harm = one.candidate.urgency * candidate.estimate->mean_past(*in_s);
    const auto gain = candidate.urgency * (*in_s + one.candidate.estimate->mean());
    if ((one.slot ? 1 : weight_of_a_guess) * harm <= gain) continue;
    bar(one, candidate.job, barred);
    if (objector != nullptr || barred.empty()) continue;
    objector = one.candidate.job;
    objection_s = *in_s;
  }
  auto slot = placer_.fit_now(pass_, candidate.job, barred);
  if (slot || objector == nullptr) return slot;
  pass_.withhold(candidate.job, "it would hold up job " +
                                    std::to_string(pass_.describe(objector).id) +
                                    ", which should be short or has waited long");
  // The objection rests on a guess, which is made anew once it has run out.
  pass_.request_pass(pass_.now() + duration_of(std::max(objection_s, shortest_run_s)));
  return std::nullopt;
}

}  // namespace rota::plugin
