#include "actors/journal/committer.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "actors/journal/purge.hpp"
#include "core/model/errors.hpp"
#include "os/meter.hpp"
#include "os/system.hpp"

namespace rota::actors {
namespace {

using namespace std::chrono_literals;

/// A batch that nobody waits for may wait this long to share a commit.
constexpr Duration commit_delay = 25ms;
constexpr Duration retry_delay = 500ms;
constexpr Duration reserve_interval = 10s;
/// Once this much output is uncommitted, its tasks will soon have to wait for receipts.
constexpr std::size_t pressing_output_bytes = std::size_t{1} << 20U;

/// Returns the job that a record is about, or 0. This covers every kind of record that a job can
/// have before its submission is durable.
JobId subject_of(const Record& record) {
  JobId job{};
  handle(
      record, [&](const record::Submission& submission) { job = submission.first; },
      [&](const auto& change) -> decltype(static_cast<void>(job = change.job)) {
        job = change.job;
      });
  return job;
}

/// Drops the pending output of tasks that a user has cancelled, because that may be what has filled
/// the disk. The tasks that `--fail-fast` cancels keep theirs, since nobody has chosen to give it
/// up. Returns whether a user has cancelled any task.
bool drop_output_of_cancelled(std::vector<Write>& batches, Store& store, Outbox& out) {
  std::map<JobId, TaskSet> cancelled;
  const auto add_cancelling = [&](JobId job, const JobFlags& flags) {
    if (!flags.cancelling.empty() && flags.cancel_reason == Reason::user)
      cancelled[job] += flags.cancelling;
  };
  std::set<JobId> printing;
  for (const auto& batch : batches) {
    for (const auto& record : batch.records) {
      handle(
          record,
          [&](const record::JobChanged& change) { add_cancelling(change.job, change.flags); },
          [&](const Chunk& chunk) { printing.insert(chunk.task.job); },
          [&](const record::TasksEnded& ended) {
            if (ended.reason == Reason::user) cancelled[ended.job].insert(ended.tasks);
          });
    }
  }
  for (const auto id : printing) {
    if (const auto job = store.job(id)) add_cancelling(id, job->flags);
  }
  // The dropped output still gets receipts, or its worker would never send the task's result.
  OutputStored dropped;
  for (auto& batch : batches) {
    std::erase_if(batch.records, [&](const Record& record) {
      const auto* chunk = std::get_if<Chunk>(&record);
      const auto found = chunk != nullptr ? cancelled.find(chunk->task.job) : cancelled.end();
      if (found == cancelled.end() || !found->second.contains(chunk->task.position)) return false;
      dropped.receipts.push_back({chunk->worker, chunk->attempt, chunk->sequence});
      return true;
    });
  }
  if (!dropped.receipts.empty()) out.send(Role::resource, std::move(dropped));
  return !cancelled.empty();
}

/// A cleanup follows a purge's last page, if any purge has left something to clean up. It also
/// follows a page with a large job, whose rows would otherwise stay if the client went away.
bool calls_for_cleanup(const Record& record, Store& store) {
  const auto* purged = std::get_if<record::Purged>(&record);
  if (purged == nullptr) return false;
  const auto leftovers = store.meta().leftovers();
  return leftovers && (purged->is_last || !leftovers->empty());
}

template <class Kind>
bool is_a(const Record& record) {
  return std::holds_alternative<Kind>(record);
}

template <class Kind>
bool holds_a(const std::vector<Write>& batches) {
  return std::ranges::any_of(
      batches, [](const Write& batch) { return std::ranges::any_of(batch.records, is_a<Kind>); });
}

}  // namespace

void Committer::start_at(const HighWater& reached) {
  high_water_ = reached;
  high_water_file_.write(high_water_);
  if (store_.meta().leftovers()) cleanup_.request();
}

void Committer::flush(TimePoint now) {
  try {
    store_.flush();
  } catch (const Error&) {
    roll_back();  // The commit will apply the batches again, and report the error.
    commit_by_ = now;
  }
}

void Committer::add(Write batch, TimePoint now) {
  const auto& records = pending_.emplace_back(std::move(batch)).records;
  bool is_urgent = pending_.back().urgent;
  const auto* retraction =
      records.empty() ? nullptr : std::get_if<record::Retraction>(&records.front());
  if (retraction != nullptr) {
    awaits_retraction_ = false;
    is_urgent = retract(retraction->first);  // Without those jobs, the other records may fit.
  } else if (!rolled_back_) {
    if (std::ranges::any_of(records, is_a<record::Submission>)) os::Busy::turn_to(Work::submit);
    try {
      apply(pending_.back());
      if (output_.uncommitted_bytes() >= pressing_output_bytes) is_urgent = true;
    } catch (const Error&) {
      roll_back();  // The commit will apply the batch again, and report the error.
      is_urgent = true;
    }
  }
  const auto delay = rolled_back_ ? retry_delay : commit_delay;
  commit_by_ = std::min(commit_by_, is_urgent ? now : now + delay);
}

void Committer::hurry(TimePoint now) {
  if (!rolled_back_) commit_by_ = now;
}

bool Committer::commit_if_due(TimePoint now, Outbox& out) {
  const bool is_early = commit_by_ != never && now < commit_by_;
  if (is_early && store_.database().in_transaction()) return false;
  if (!awaits_retraction_ && !(is_early && rolled_back_)) commit_or_stall(now, out);
  return true;
}

void Committer::check_invariants() const {
  ROTA_ASSERT(!rolled_back_ || !store_.database().in_transaction());
  ROTA_ASSERT(!awaits_retraction_ || rolled_back_);
  ROTA_ASSERT(pending_.empty() || commit_by_ != never);
  ROTA_ASSERT(std::ranges::is_sorted(pending_, {}, &Write::batch));
}

bool Committer::retract(JobId first) {
  std::size_t removed = 0;
  for (auto& batch : pending_) {
    removed += std::erase_if(batch.records,
                             [&](const Record& record) { return subject_of(record) >= first; });
    std::erase_if(batch.records, is_a<record::Retraction>);
  }
  // A stall can last for days, and each try leaves an empty batch behind. Only the last batch must
  // stay, because `Written` gives its number.
  auto last = std::move(pending_.back());
  std::erase_if(pending_, [](const Write& batch) { return batch.records.empty(); });
  pending_.push_back(std::move(last));
  return removed > 0;
}

void Committer::apply(const Write& batch) {
  if (batch.records.empty()) return;
  store_.database().begin();
  apply_(batch);
  for (const auto& record : batch.records) {
    if (calls_for_cleanup(record, store_)) cleanup_.request();
  }
}

void Committer::roll_back() {
  store_.roll_back();
  output_.roll_back();
  rolled_back_ = true;
}

void Committer::commit(Outbox& out) {
  const bool has_submission = holds_a<record::Submission>(pending_);
  const os::Busy busy{os::Busy::Within{has_submission ? Work::submit : Work::bookkeeping}};
  if (std::exchange(rolled_back_, false)) {
    for (const auto& batch : pending_) apply(batch);
  }
  if (!pending_.empty() && store_.database().in_transaction()) store_.write(pending_.back().totals);
  const auto began = os::awake_time();
  if (!pending_.empty()) check_ownership_();
  output_.before_commit();
  if (store_.database().in_transaction()) {
    make_durable();
    commit_times_.observe(os::awake_time() - began);
  }
  commit_by_ = never;
  if (auto stored = output_.after_commit(); !stored.receipts.empty())
    out.send(Role::resource, std::move(stored));

  if (!pending_.empty()) out.send(Role::queue, Written{pending_.back().batch});
  pending_.clear();
}

void Committer::commit_alone(const std::function<void()>& change) try {
  ROTA_ASSERT(!store_.database().in_transaction());
  check_ownership_();
  store_.database().begin();
  change();
  make_durable();
} catch (const Error&) {
  store_.roll_back();
  throw;
}

void Committer::make_durable() {
  const auto next_job = store_.meta().next_job();
  store_.commit();
  check_ownership_();
  high_water_.next_job = next_job;
  high_water_.commits = store_.commits();
  high_water_file_.write(high_water_);
}

void Committer::give_counts(Activity& to) {
  to.account.commits +=
      std::accumulate(commit_times_.counts.begin(), commit_times_.counts.end(), std::int64_t{});
  to.account.commit_time += commit_times_.sum;
  to.commits.add(std::exchange(commit_times_, {}));
}

void Committer::commit_or_stall(TimePoint now, Outbox& out) {
  Stalled stalled;
  bool has_dropped_output = false;
  bool has_reclaimed = false;
  bool has_made_room = true;
  while (has_made_room) {
    try {
      commit(out);
      if (now >= next_reserve_check_) {
        folder_.make_reserve();
        next_reserve_check_ = now + reserve_interval;
      }
      return;
    } catch (const Damage& damage) {
      roll_back();
      stalled.problem = damage.what();
      stalled.purges_are_done = false;
      break;  // More room would not help.
    } catch (const Error& error) {
      roll_back();
      stalled.problem = std::string{error.what()} +
                        " (free some room; `rota purge` removes old jobs and their output)";
    }
    try {
      has_made_room =
          commit_purges_alone() || ((output_.has_put_off_reclaim() || cleanup_.has_work()) &&
                                    !std::exchange(has_reclaimed, true));
      if (has_made_room) {
        // The instance needs the room more than a backup does, which then begins again.
        output_.set_pinned(false);
        cleanup_.run_at_once(out);
      }
    } catch (const Error&) {
      roll_back();
      stalled.purges_are_done = false;
      has_made_room = false;
    }
    if (has_made_room || has_dropped_output) continue;
    has_dropped_output = true;
    has_made_room = drop_output_of_cancelled(pending_, store_, out);
    if (has_made_room) folder_.make_room();
  }
  awaits_retraction_ = true;
  commit_by_ = now + retry_delay;
  out.send(Role::queue, std::move(stalled));
}

bool Committer::commit_purges_alone() {
  if (!holds_a<record::Purged>(pending_)) return false;
  use_reserve_for_a_purge();
  store_.database().begin();
  auto totals = store_.meta().totals();
  for (const auto& batch : pending_) {
    for (const auto& record : batch.records) {
      const auto* purged = std::get_if<record::Purged>(&record);
      if (purged == nullptr) continue;
      erase_jobs(store_, *purged);
      totals.subtract(purged->tasks);
    }
  }
  store_.write(totals);
  make_durable();
  for (auto& batch : pending_) std::erase_if(batch.records, is_a<record::Purged>);
  return true;
}

void Committer::use_reserve_for_a_purge() {
  constexpr int slices_for_a_purge = 4;
  for (int slice = 0; slice < slices_for_a_purge; ++slice) folder_.use_reserve();
}

bool Committer::clean_up_some(Outbox& out) {
  if (rolled_back_) return false;
  try {
    cleanup_.run_step(out);
  } catch (const std::exception&) {
    store_.roll_back();
    use_reserve_for_a_purge();
    cleanup_.run_at_once(out);
  }
  return cleanup_.has_work();
}

}  // namespace rota::actors
