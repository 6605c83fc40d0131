#include "core/resource/rank_results.hpp"

#include "core/model/assert.hpp"
#include "core/model/job.hpp"

namespace rota::resource {
namespace {

Staged merged(const Staged& one, const Staged& other) {
  return {.input_time = std::max(one.input_time, other.input_time),
          .output_time = std::max(one.output_time, other.output_time),
          .fetched_bytes = one.fetched_bytes + other.fetched_bytes,
          .cached_bytes = one.cached_bytes + other.cached_bytes,
          .sent_bytes = one.sent_bytes + other.sent_bytes,
          .peak_disk_bytes = std::max(one.peak_disk_bytes, other.peak_disk_bytes),
          .disk_problem = std::max(one.disk_problem, other.disk_problem)};
}

/// Returns the result that says how the attempt went, given that of the earlier ranks and the next.
Result deciding(const Result& earlier, const Result& next) {
  if ((earlier.outcome == Outcome::unstarted) != (next.outcome == Outcome::unstarted)) {
    // Some ranks ran and some never did. The attempt is lost, unless it had already failed.
    return earlier.is_failure() ? earlier : Result{.outcome = Outcome::lost};
  }
  // After a restart, a rank that was stopped may report before the one whose end stopped it. Nobody
  // knows when a lost rank ended, so a loss always counts as the cause.
  const bool has_failed_first = next.is_failure() && next.vacated() <= earlier.end;
  const bool caused_the_stop =
      earlier.outcome == Outcome::stopped && (has_failed_first || next.outcome == Outcome::lost);
  return earlier.succeeded() || caused_the_stop ? next : earlier;
}

}  // namespace

void RankResults::erase(std::size_t rank) {
  ROTA_ASSERT(rank < size() && !has_ended(rank));
  ended_.erase(ended_.begin() + rank, ended_.begin() + rank + 1);
}

void RankResults::on_end(std::size_t rank, WorkerId worker, const Result& result,
                         bool first_node_leads) {
  ROTA_ASSERT(rank < size() && !has_ended(rank));
  ended_[rank] = true;
  if (rank == 0 && result.file && result_) result_->file = result.file;  // The first rank's counts.
  if (is_decided_) {
    const bool overrules = result.outcome == Outcome::out_of_memory;
    if (overrules && !failed_on_) failed_on_ = worker;
    merge(result, overrules ? result : *result_);
    return;
  }
  // After a restart, a rank that the leader's end has stopped may report before the leader.
  is_decided_ = first_node_leads && rank == 0 && !result.was_cut_short() &&
                !(result_ && result_->is_failure());
  if (result.is_failure() && !failed_on_) failed_on_ = worker;
  if (result_) {
    merge(result, is_decided_ ? result : deciding(*result_, result));
  } else {
    result_ = result;
  }
}

void RankResults::on_never_launched(TimePoint now) {
  ROTA_ASSERT(!result_);
  result_ = Result{.outcome = Outcome::unstarted, .end = now};
}

void RankResults::merge(const Result& next, Result total) {
  const auto& earlier = *result_;
  total.end = std::max(earlier.end, next.end);
  total.peak_mem_bytes = std::max(earlier.peak_mem_bytes, next.peak_mem_bytes);
  total.ran = std::max(earlier.ran, next.ran);
  total.cpu_time = earlier.cpu_time + next.cpu_time;
  total.file = earlier.file ? earlier.file : next.file;
  if (earlier.staged && next.staged) total.staged = share(merged(*earlier.staged, *next.staged));
  total.printed = {earlier.printed[0] + next.printed[0], earlier.printed[1] + next.printed[1]};
  result_ = std::move(total);
}

}  // namespace rota::resource
