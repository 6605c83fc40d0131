#include "core/jobs/commits.hpp"

#include <algorithm>

namespace rota::jobs {
namespace {

template <class Item>
void move_to_end(std::vector<Item>& to, std::vector<Item>& from) {
  std::ranges::move(from, std::back_inserter(to));
}

/// Returns whether a message that waits for a stalled batch should be sent now. If its promise no
/// longer holds, the message becomes a `Failure`.
bool prepare_despite_stall(Message& message, JobId first_retracted, const Stalled& stalled,
                           bool is_stopping) {
  if (const auto* reply = std::get_if<Submitted>(&message)) {
    if (reply->first >= first_retracted)
      message = Failure{"nothing was submitted: " + stalled.problem};
    return true;
  }
  if (std::holds_alternative<Purged>(message)) {
    if (!stalled.purges_are_done) message = Failure{"nothing was purged: " + stalled.problem};
    return true;
  }
  if (std::holds_alternative<Done>(message) && !is_stopping) {
    message = Failure{
        "the change is accepted, but is undone if the scheduler ends before it is recorded: " +
        stalled.problem};
    return true;
  }
  return std::holds_alternative<SetDrained>(message);
}

}  // namespace

bool Commits::Effects::is_awaited() {
  return !verdicts.admitted.empty() || !verdicts.permitted.empty() || !tasks_to_offer.empty() ||
         !mail.envelopes().empty();
}

bool Commits::Effects::needs_commit() {
  return is_awaited() || !dependency_news.empty() || !verdicts.recorded.empty() ||
         !dropped_output.receipts.empty();
}

void Commits::note_submission(JobId first) {
  if (!open_.first_submitted) open_.first_submitted = first;
}

void Commits::note_purge(JobId job) {
  const bool is_new = being_purged_.insert(job).second;
  ROTA_ASSERT(is_new);
  open_.purged.push_back(job);
}

bool Commits::finishes_a_watched_job() const {
  return std::ranges::any_of(open_.finished, [&](JobId id) {
    const auto* job = jobs_.find(id);
    return job != nullptr && (job->options().streamed || job->options().origin);
  });
}

void Commits::write(bool is_stopping, Outbox& out) {
  if (!jobs_.has_changes() && !open_.needs_commit()) return;
  auto write = jobs_.close_batch(open_.finished);
  write.urgent = std::exchange(is_urgent_, false) || open_.is_awaited() || is_stopping ||
                 finishes_a_watched_job();
  open_.batch = write.batch;
  unconfirmed_.push_back(std::exchange(open_, {}));
  out.send(Role::journal, std::move(write));
}

Commits::Released Commits::on_written(Batch batch, Outbox& out) {
  ROTA_ASSERT(batch < jobs_.open_batch());
  if (!std::exchange(storage_problem_, {}).empty()) out.notice("the journal is written again");
  durable_ = std::max(durable_, batch);
  Released released;
  Verdicts verdicts;
  while (!unconfirmed_.empty() && is_durable(unconfirmed_.front().batch)) {
    release(unconfirmed_.front(), verdicts, released, out);
    unconfirmed_.pop_front();
  }
  if (!verdicts.admitted.empty() || !verdicts.permitted.empty() || !verdicts.recorded.empty())
    out.send(Role::resource, std::move(verdicts));
  return released;
}

void Commits::release(Effects& effects, Verdicts& verdicts, Released& released, Outbox& out) {
  move_to_end(verdicts.admitted, effects.verdicts.admitted);
  move_to_end(verdicts.permitted, effects.verdicts.permitted);
  move_to_end(verdicts.recorded, effects.verdicts.recorded);
  move_to_end(out.envelopes(), effects.mail.envelopes());
  if (!effects.dropped_output.receipts.empty())
    out.send(Role::resource, std::move(effects.dropped_output));
  if (effects.settings) released.settings = std::move(effects.settings);
  move_to_end(released.dependency_news.reviewed, effects.dependency_news.reviewed);
  move_to_end(released.dependency_news.finished, effects.dependency_news.finished);
  for (const auto id : effects.purged) being_purged_.erase(id);
  for (const auto& [id, tasks] : effects.tasks_to_offer) {
    if (auto* job = jobs_.find(id)) jobs_.mark_offerable(*job);
  }
  released.evicted.jobs.reserve(effects.finished.size());
  for (const auto id : effects.finished) jobs_.evict(id, durable_, released.evicted);
}

void Commits::on_stalled(const Stalled& stalled, Outbox& out) {
  if (std::exchange(storage_problem_, stalled.problem).empty()) {
    out.notice(stalled.problem +
               "; submissions are refused, and results wait, until it can be written");
  }
}

void Commits::retract(JobId first, const Stalled& stalled, bool is_stopping, Outbox& out) {
  jobs_.retract(first);
  for (auto& effects : unconfirmed_) {
    effects.first_submitted.reset();
    auto& tasks = effects.tasks_to_offer;
    tasks.erase(tasks.lower_bound(first), tasks.end());
    std::erase_if(effects.mail.envelopes(), [&](Envelope& envelope) {
      if (!prepare_despite_stall(envelope.message, first, stalled, is_stopping)) return false;
      out.envelopes().push_back(std::move(envelope));
      return true;
    });
  }
  // Entries that no longer hold any effect would pile up, one for each time the journal tries.
  std::erase_if(unconfirmed_, [](Effects& effects) {
    return !effects.needs_commit() && effects.finished.empty() && !effects.settings &&
           effects.purged.empty();
  });
  jobs_.record(record::Retraction{first});
}

void Commits::remove_uncommitted(JobId job, TaskSet& tasks) const {
  for (const auto& effects : unconfirmed_) {
    const auto found = effects.tasks_to_offer.find(job);
    if (found != effects.tasks_to_offer.end()) tasks -= found->second;
  }
}

JobId Commits::first_unconfirmed_job() const {
  for (const auto& effects : unconfirmed_) {
    if (effects.first_submitted) return *effects.first_submitted;
  }
  return jobs_.next_id();
}

void Commits::check_invariants() const {
  auto previous_batch = durable_;
  JobId previous_job{};
  auto purged = open_.purged.size();
  for (const auto& effects : unconfirmed_) {
    ROTA_ASSERT(effects.batch > previous_batch);
    previous_batch = effects.batch;
    purged += effects.purged.size();
    if (!effects.first_submitted) continue;
    ROTA_ASSERT(*effects.first_submitted >= previous_job);
    previous_job = *effects.first_submitted;
  }
  ROTA_ASSERT(previous_batch < jobs_.open_batch());
  ROTA_ASSERT(previous_job <= first_job_of_open_batch());
  ROTA_ASSERT(purged == being_purged_.size());
}

}  // namespace rota::jobs
