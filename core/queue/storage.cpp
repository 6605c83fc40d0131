// What the queue does about its disk: a journal that cannot write, and `rota purge`.
#include <algorithm>

#include "core/queue/queue.hpp"

namespace rota::queue {

void Queue::on_stalled(const Stalled& stalled, Outbox& out) {
  if (std::exchange(storage_problem_, stalled.problem).empty()) {
    out.notice(stalled.problem +
               "; submissions are refused, and results wait, until it can be written");
  }
  write(out);
  auto first = next_job_;
  for (const auto& commitment : committing_)
    first = std::min(first, commitment.first_submitted.value_or(first));
  retract(first);
  for (auto& commitment : committing_) {
    commitment.first_submitted.reset();
    commitment.settling.erase(commitment.settling.lower_bound(first), commitment.settling.end());
    std::erase_if(commitment.mail.envelopes(),
                  [&](Envelope& envelope) { return send_despite(stalled, first, envelope, out); });
  }
  // Those that hold nothing any more would pile up, one for each try.
  std::erase_if(committing_, [](Commitment& one) {
    return one.is_empty() && one.finished.empty() && !one.settings && one.purged.empty();
  });
  jobs_.record(record::Retraction{first});
  write(out);

  if (!stopping_) return;
  for (const auto& stopper : stoppers_) {
    out.reply(stopper, Done{0,
                            {stalled.problem +
                             "; changes that were not recorded are undone. Any workers stay, with "
                             "the results that they hold, for the next start; without --drain or "
                             "--keep-running their tasks are being stopped"}});
  }
  out.send(Role::process, Quit{.keep_workers = true});
}

void Queue::retract(JobId first) {
  for (auto id = raw(first); id < raw(next_job_); ++id) forget(JobId{id});
  next_job_ = first;
  jobs_.retract(first);
  std::erase_if(recent_tokens_, [&](const auto& entry) { return entry.second >= first; });
  for (auto& withdrawal : withdrawals_) {
    std::erase_if(withdrawal.message.tasks,
                  [&](const auto& entry) { return entry.first >= first; });
  }
}

bool Queue::send_despite(const Stalled& stalled, JobId first_retracted, Envelope& envelope,
                         Outbox& out) const {
  auto& message = envelope.message;
  if (const auto* reply = std::get_if<Submitted>(&message)) {
    if (reply->first >= first_retracted) {
      message = Failure{"nothing was submitted: " + stalled.problem};
    }
  } else if (std::holds_alternative<Purged>(message)) {
    if (!stalled.purges_are_done) message = Failure{"nothing was purged: " + stalled.problem};
  } else if (std::holds_alternative<Done>(message) && !stopping_) {
    message = Failure{
        "the change is accepted, but is undone if the scheduler ends before it is recorded: " +
        stalled.problem};
  } else if (!std::holds_alternative<SetDrained>(message)) {
    return false;
  }
  out.envelopes().push_back(std::move(envelope));
  return true;
}

void Queue::purge(const Lookup& lookup, const Purge& request) {
  record::Purged record{.output_only = request.output_only, .is_last = !lookup.more};
  Purged reply{.more = lookup.more};
  for (const auto& [id, counts, is_portion] : lookup.purgeable) {
    if (purging_.contains(id)) continue;
    // In memory, it is running again, or an unfinished job depends on it.
    if (jobs_.find(id) != nullptr) {
      ++reply.kept;
      continue;
    }
    ++reply.jobs;
    reply.tasks += counts.total();
    record.jobs.push_back(id);
    if (request.output_only || request.dry_run) continue;
    record.tasks.add(counts, is_portion);
    purging_.insert(id);
    next_.purged.push_back(id);
  }
  if (!request.dry_run) jobs_.purge(std::move(record));
  next_.mail.reply(lookup.caller, reply);
}

}  // namespace rota::queue
