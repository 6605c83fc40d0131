// The journal's writing: group commit, and what it does when the disk refuses.
#include <fmt/core.h>

#include <algorithm>

#include "actors/journal/journal.hpp"
#include "actors/journal/purge.hpp"
#include "actors/journal/schema.hpp"
#include "actors/journal/unreported.hpp"
#include "core/model/errors.hpp"
#include "os/meter.hpp"
#include "os/system.hpp"

namespace rota::actors {
namespace {

using namespace std::chrono_literals;

/// How long a result that nobody waits for may wait to share a commit.
constexpr Duration commit_delay = 25ms;
constexpr Duration retry_delay = 500ms;
constexpr Duration reserve_interval = 10s;
/// With this much output uncommitted, its tasks will soon be waiting for receipts.
constexpr std::size_t pressing_output_bytes = std::size_t{1} << 20U;

/// The job that a record is about. One that was never offered has records of no other kind.
JobId subject_of(const Record& record) {
  JobId job{};
  handle(
      record, [&](const record::Submission& submission) { job = submission.first; },
      [&](const auto& change) -> decltype(static_cast<void>(job = change.job)) {
        job = change.job;
      });
  return job;
}

/// A cancelled task may be what has filled the disk. Returns whether any task is being cancelled.
bool drop_output_of_cancelled(std::vector<Write>& writes, Store& store, Outbox& out) {
  std::map<JobId, TaskSet> cancelled;
  std::set<JobId> printing;
  for (const auto& write : writes) {
    for (const auto& record : write.records) {
      handle(
          record,
          [&](const record::JobChanged& change) {
            if (!change.flags.cancelling.empty()) cancelled[change.job] += change.flags.cancelling;
          },
          [&](const Chunk& chunk) { printing.insert(chunk.task.job); },
          [&](const record::TasksEnded& ended) {
            if (ended.state == State::cancelled) cancelled[ended.job].insert(ended.tasks);
          });
    }
  }
  for (const auto id : printing) {
    const auto job = store.job(id);
    if (job && !job->flags.cancelling.empty()) cancelled[id] += job->flags.cancelling;
  }
  OutputStored dropped;  // Without receipts, its worker would never get to send the result.
  for (auto& write : writes) {
    std::erase_if(write.records, [&](const Record& record) {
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

template <class Kind>
bool is_a(const Record& record) {
  return std::holds_alternative<Kind>(record);
}

template <class Kind>
bool has_a(const std::vector<Write>& writes) {
  return std::ranges::any_of(
      writes, [](const Write& write) { return std::ranges::any_of(write.records, is_a<Kind>); });
}

}  // namespace

Recovery Journal::recover(std::uint64_t reached) {
  auto& database = store_.database();
  bool is_new = false;
  try {
    const auto found = store_.high_water();
    is_new = found.epoch == 0;
    auto acknowledged = high_water_file_.read();
    acknowledged.epoch = std::max(acknowledged.epoch, reached);
    if (const auto loss = describe_loss(found, acknowledged)) {
      if (reached > 0)
        database.fail(*loss + "; to go on with it as it is, remove the file `instance` beside it");
      database.begin();
      store_.raise_to(acknowledged);
    }
    auto recovery = store_.recover();
    high_water_ = {recovery.next_job, store_.commits(), recovery.epoch};
    high_water_file_.write(high_water_);
    recovery.last_alive = sign_of_life_.read();
    return recovery;
  } catch (const Damage&) {
    // The log of a new file must not stay, for it would hide a copy that the user then restores.
    if (!is_new) database.leave_untouched();
    throw;
  }
}

std::optional<std::string> Journal::look_for_damage() {
  try {
    if (is_quick_to_check(store_.database())) check_pages_and_rows(store_.database());
  } catch (const Damage& damage) {
    return damage.what();
  }
  return std::nullopt;
}

void Journal::on_write(Write write, TimePoint now) {
  const auto& records = pending_.emplace_back(std::move(write)).records;
  bool urgent = pending_.back().urgent;
  sign_of_life_.set_tasks_running(pending_.back().totals.all[State::running] > 0);
  if (const auto* retraction =
          records.empty() ? nullptr : std::get_if<record::Retraction>(records.data())) {
    awaits_retraction_ = false;
    urgent = retract(JobId{retraction->first});  // Without those, the rest may fit.
  } else if (!rolled_back_) {
    if (std::ranges::any_of(records, is_a<record::Submission>)) os::Busy::turn_to(Work::submit);
    try {
      apply(pending_.back());
      urgent = urgent || output_.uncommitted_bytes() >= pressing_output_bytes;
    } catch (const Error&) {
      roll_back();  // The commit tries again, and reports it.
      urgent = true;
    }
  }
  commit_by_ =
      std::min(commit_by_, urgent ? now : now + (rolled_back_ ? retry_delay : commit_delay));
}

bool Journal::retract(JobId first) {
  std::size_t removed = 0;
  for (auto& write : pending_) {
    removed += std::erase_if(write.records,
                             [&](const Record& record) { return subject_of(record) >= first; });
    std::erase_if(write.records, is_a<record::Retraction>);
  }
  // A stall can last for days, and each try leaves a batch behind. Only the last one's number
  // counts.
  auto last = std::move(pending_.back());
  std::erase_if(pending_, [](const Write& write) { return write.records.empty(); });
  pending_.push_back(std::move(last));
  return removed > 0;
}

void Journal::apply(const Write& write) {
  if (!write.records.empty()) store_.database().begin();
  for (const auto& record : write.records) {
    handle(record,
           [&](const auto& change) -> decltype(store_.write(change)) { store_.write(change); });
    handle(
        record,
        [&](const Chunk& chunk) {
          output_.add(chunk);
          notify(chunk.task.job);
        },
        [&](const record::JobChanged& change) { notify(change.job); },
        [&](const record::TasksEnded& ended) { note_if_unreported(store_, ended); },
        [&](const Reported& reported) { strike_off_reported(store_, reported); },
        [&](const PortionNews&) {
          if (std::exchange(trimmed_, collected_) != collected_) store_.trim_outbox(collected_);
          outbox_has_news_ = true;
        },
        [&](const record::AttemptChanged& change) {
          if (change.row.result) output_.on_attempt_ended(change.row.id);
        },
        [&](const record::Purged& purged) {
          erase_jobs(store_, purged);
          must_reclaim_ = must_reclaim_ || purged.is_last;
        },
        [&](const UsePreset& change) {
          keep_preset_(change);
          output_.set_limit(change.settings.number("output-limit"));
        },
        [&](const record::Submission& submission) {
          // The parent of a portion has its output by the outbox, and does not read it.
          if (!submission.jobs.empty() && submission.jobs[0].program.options->streamed &&
              !submission.jobs[0].program.options->origin) {
            output_.set_owner(submission.first, submission.client);
          }
        });
  }
}

void Journal::roll_back() {
  store_.roll_back();
  output_.roll_back();
  rolled_back_ = true;
}

void Journal::commit(Outbox& out) {
  const bool has_submission = has_a<record::Submission>(pending_);
  const os::Busy busy{os::Busy::Within{has_submission ? Work::submit : Work::bookkeeping}};
  if (std::exchange(rolled_back_, false)) {
    for (const auto& write : pending_) apply(write);
  }
  if (!pending_.empty() && store_.database().in_transaction()) store_.write(pending_.back().totals);
  const auto began = os::steady_time();
  if (!pending_.empty()) check_ownership_();
  output_.before_commit();
  if (store_.database().in_transaction()) {
    make_durable();
    commits_.observe(os::steady_time() - began);
  }
  commit_by_ = never;
  if (auto stored = output_.after_commit(); !stored.receipts.empty())
    out.send(Role::resource, std::move(stored));
  if (std::exchange(must_reclaim_, false) || output_.has_much_to_reclaim()) reclaim(out);
  if (!pending_.empty()) out.send(Role::queue, Written{pending_.back().batch});
  pending_.clear();
}

void Journal::make_durable() {
  const auto next_job = store_.next_id();
  store_.commit();
  check_ownership_();
  high_water_.next_job = next_job;
  high_water_.commits = store_.commits();
  high_water_file_.write(high_water_);
}

void Journal::give_counts(Activity& to) {
  to.account.commits +=
      std::accumulate(commits_.counts.begin(), commits_.counts.end(), std::int64_t{});
  to.account.commit_time += commits_.sum;
  to.commits.add(std::exchange(commits_, {}));
}

void Journal::try_to_commit(TimePoint now, Outbox& out) {
  Stalled stalled;
  for (bool again = true, has_made_way = false; again;) {
    try {
      commit(out);
      if (now < next_reserve_) return;
      folder_.make_reserve();
      next_reserve_ = now + reserve_interval;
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
      again = purge_alone();
      if (again) reclaim(out);
    } catch (const Error&) {
      roll_back();
      stalled.purges_are_done = again = false;
    }
    if (!again && !std::exchange(has_made_way, true) &&
        drop_output_of_cancelled(pending_, store_, out)) {
      folder_.make_room();
      again = true;
    }
  }
  awaits_retraction_ = true;
  commit_by_ = now + retry_delay;
  out.send(Role::queue, std::move(stalled));
}

bool Journal::purge_alone() {
  if (!has_a<record::Purged>(pending_)) return false;
  constexpr int slices_for_a_purge = 4;
  for (int slice = 0; slice < slices_for_a_purge; ++slice) folder_.use_reserve();
  store_.database().begin();
  auto totals = store_.totals();
  for (const auto& write : pending_) {
    for (const auto& record : write.records) {
      const auto* purged = std::get_if<record::Purged>(&record);
      if (purged == nullptr) continue;
      erase_jobs(store_, *purged);
      totals.subtract(purged->tasks);
    }
  }
  store_.write(totals);
  make_durable();
  for (auto& write : pending_) std::erase_if(write.records, is_a<record::Purged>);
  return true;
}

void Journal::reclaim(Outbox& out) {
  try {
    std::error_code missing;
    for (const auto& child : std::filesystem::directory_iterator{folder_.children(), missing}) {
      if (!store_.job(JobId{std::strtoull(child.path().filename().c_str(), nullptr, 10)}))
        std::filesystem::remove_all(child);
    }
    check_ownership_();  // Another scheduler's journal may refer to what this one is about to cut.
    output_.reclaim([this] { make_durable(); });
    store_.reclaim();
  } catch (const std::exception& error) {
    store_.roll_back();
    out.notice(std::string{"cannot give back all the room that a purge freed: "} + error.what());
  }
}

}  // namespace rota::actors
