#include "actors/journal/journal.hpp"

#include "actors/answering.hpp"
#include "actors/journal/listing.hpp"
#include "actors/journal/loading.hpp"
#include "actors/journal/purge.hpp"
#include "actors/journal/schema.hpp"
#include "actors/journal/unreported.hpp"
#include "actors/tree/child_folders.hpp"
#include "os/meter.hpp"

namespace rota::actors {
namespace {

/// Says whether the submission is that of a `rota run`, which reads the job's output as it comes. A
/// portion of such a job is not, since no client of the child reads it.
bool is_read_by_its_client(const record::Submission& submission) {
  if (submission.jobs.empty()) return false;
  const auto& options = *submission.jobs.front().program.options;
  return options.streamed && !options.origin;
}

}  // namespace

Journal::Journal(const os::Folder& folder, const Settings& settings, KeepPreset keep_preset)
    : folder_(folder),
      keep_preset_(std::move(keep_preset)),
      store_(folder.journal()),
      output_(store_, folder.output(), settings.number("output-limit")),
      committer_(folder, store_, output_, [this](const Write& batch) {
        for (const auto& record : batch.records) apply(record);
      }) {}

Recovery Journal::recover(std::uint64_t reached) {
  auto& database = store_.database();
  bool is_new = false;
  try {
    const auto found = store_.high_water();
    is_new = found.epoch == 0;
    auto acknowledged = HighWaterFile{folder_}.read();
    acknowledged.epoch = std::max(acknowledged.epoch, reached);
    if (const auto loss = describe_loss(found, acknowledged)) {
      if (reached > 0)
        database.fail(*loss + "; to go on with it as it is, remove the file `instance` beside it");
      database.begin();
      store_.raise_to(acknowledged);
    }
    auto recovery = recover_queue(store_);
    committer_.start_at(
        {.next_job = recovery.next_job, .commits = store_.commits(), .epoch = recovery.epoch});
    recovery.last_alive = last_alive_.read();
    recovery.plugin_states = read_plugin_states(folder_);
    upgrade_child_folders(folder_, store_);
    return recovery;
  } catch (const Damage&) {
    // The log of a new file must not stay, because it would hide a copy that the user then
    // restores.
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

void Journal::on_message(Envelope& envelope, TimePoint now, Outbox& out) {
  handle(
      envelope.message,  //
      [&](Write& batch) { on_write(std::move(batch), now); },
      [&](Query& query) { on_query(query, now, out); },  //
      [&](Lookup& lookup) { on_lookup(lookup, now, out); },
      [&](const Disconnected& event) { on_disconnected(event.peer); });
}

template <class Asked, class Answer>
void Journal::answer_after_commit(const Caller& caller, Asked& request, Answer answer) {
  questions_.push_back(
      {caller, [this, answer, request = std::move(request)] { return answer(store_, request); },
       std::is_same_v<Asked, ListTasks>});
}

// The queue passes these requests of clients on. One that has no handler here does not compile.
void Journal::on_query(Query& query, TimePoint now, Outbox& out) {
  const auto& caller = query.caller;
  std::visit(
      Overloaded{
          [&](Wait& request) { answer_after_commit(caller, request, tally); },
          [&](ListTasks& request) { answer_after_commit(caller, request, list_tasks); },
          [&](ListUnreported& request) { answer_after_commit(caller, request, list_unreported); },
          // A call is offered only once the results of its futures are durable.
          [&](const FetchResults& request) {
            try_to_answer(caller, out, [&] { out.reply(caller, fetch_results(store_, request)); });
          },
          [&](AwaitResults& request) {
            result_requests_.add(caller, std::move(request), now, out);
          },
          [&](ReadOutput& request) { on_read_output(caller, std::move(request), now); },
          [&](const BackUp& request) {
            out.reply(caller, backups_.on_request(caller.client, request, now));
          },
          [&](const AwaitCleanup&) {
            purgers_.erase(caller.client);
            awaiting_cleanup_.push_back({caller, committer_.cleanup().round_to_await()});
          },
          [&](const Collect& request) { parent_feed_.on_collect(caller, request); }},
      query.request);
}

void Journal::on_read_output(const Caller& caller, ReadOutput request, TimePoint now) {
  if (!request.follow) committer_.hurry(now);
  output_requests_.add(caller, std::move(request), now);
}

void Journal::on_write(Write batch, TimePoint now) {
  last_alive_.set_tasks_running(batch.totals.all[State::running] > 0);
  committer_.add(std::move(batch), now);
}

void Journal::apply(const Record& record) {
  // The store takes every kind of record that has a row of its own.
  handle(record, [&](const auto& kind) -> decltype(store_.write(kind)) { store_.write(kind); });
  // These kinds concern the other parts, instead or as well.
  handle(
      record,
      [&](const record::Submission& submission) {
        if (is_read_by_its_client(submission))
          output_.set_owner(submission.first, submission.client);
      },
      [&](const record::JobChanged& change) {
        output_requests_.on_job_changed(change.job);
        if (change.is_end_command_due) end_commands_.add(change.job, change.counts);
      },
      [&](const record::AttemptChanged& change) {
        if (change.row.result) output_.on_attempt_ended(change.row.id);
      },
      [&](const Chunk& chunk) {
        output_.add(chunk);
        output_requests_.on_job_changed(chunk.task.job);
      },
      [&](const record::TasksEnded& ended) {
        note_if_unreported(store_, ended);
        result_requests_.on_tasks_ended(ended);
      },
      [&](const record::TasksReopened& reopened) { erase_leftover_of(store_, reopened.job); },
      [&](const Reported& reported) { remove_reported(store_, reported); },
      [&](const PortionNews& news) { parent_feed_.add(news); },
      [&](const record::Purged& purged) {
        erase_jobs(store_, purged);
        if (purgers_.empty()) committer_.request_cleanup();  // Its client has gone meanwhile.
      },
      [&](const StateNews& news) { states_.on_news(news); },
      [&](const UsePreset& change) {
        keep_preset_(change);
        output_.set_limit(change.settings.number("output-limit"));
      });
}

void Journal::on_lookup(Lookup& lookup, TimePoint now, Outbox& out) {
  committer_.flush(now);
  try_to_answer(lookup.caller, out, [&] {
    if (const auto* purge = std::get_if<Purge>(&lookup.request)) {
      purge_search_.find(*purge, lookup);
      if (!purge->dry_run) purgers_.insert(lookup.caller.client);
      std::erase_if(lookup.purgeable,
                    [&](const auto& entry) { return output_.has_owner(entry.job); });
    } else {
      fill_lookup(store_, lookup);
    }
    out.send(Role::queue, std::move(lookup));
  });
}

void Journal::on_disconnected(const Address& peer) {
  output_requests_.on_client_gone(peer);
  result_requests_.on_client_gone(peer);
  backups_.on_client_gone(peer);
  purge_search_.on_client_gone(peer);
  if (purgers_.erase(peer) > 0) committer_.request_cleanup();
  std::erase_if(questions_, [&](const Question& one) { return one.caller.client == peer; });
  std::erase_if(awaiting_cleanup_,
                [&](const CleanupWaiter& one) { return one.caller.client == peer; });
  if (peer == parent_as_client) parent_feed_.on_parent_gone();
}

TimePoint Journal::expire_owners(TimePoint now) {
  constexpr Duration time_to_return = std::chrono::seconds{60};
  if (!owners_expected_until_) owners_expected_until_ = now + time_to_return;
  if (now >= *owners_expected_until_) {
    owners_expected_until_ = never;
    output_.drop_unowned();
  }
  return *owners_expected_until_;
}

TimePoint Journal::answer_some(TimePoint now, Outbox& out) {
  // A page of a listing takes a few milliseconds, so the queue's records may come between any two.
  bool has_listed = false;
  std::erase_if(questions_, [&](const Question& question) {
    if (question.is_listing && std::exchange(has_listed, true)) return false;
    try_to_answer(question.caller, out, [&] { out.reply(question.caller, question.make_reply()); });
    return true;
  });
  return questions_.empty() ? never : now;
}

TimePoint Journal::clean_up_some(TimePoint now, Outbox& out) {
  const bool goes_on = committer_.clean_up_some(out);
  std::erase_if(awaiting_cleanup_, [&](const CleanupWaiter& waiter) {
    if (goes_on && !committer_.cleanup().has_ended(waiter.round)) return false;
    out.reply(waiter.caller, Done{});
    return true;
  });
  return goes_on ? now : never;
}

TimePoint Journal::on_idle(TimePoint now, Outbox& out) {
  const auto owners_due = expire_owners(now);
  // Questions and the cleanup get their turn only between transactions.
  if (!questions_.empty() || result_requests_.has_news() || committer_.cleanup().has_work())
    committer_.hurry(now);
  if (!committer_.commit_if_due(now, out)) return committer_.next_commit();
  parent_feed_.answer(out);
  os::Busy::turn_to(Work::control);
  // These start before any client hears of the end, because a private instance is gone soon after.
  const auto commands_due = end_commands_.advance(now, out);
  const auto questions_due = answer_some(now, out);
  const auto last_alive_due = last_alive_.refresh(now, wall_clock_);
  const auto output_due = output_requests_.answer(now, out);
  const auto results_due = result_requests_.answer(now, out);
  const auto backups_due = backups_.advance(now, committer_.is_stalled());
  const auto cleanup_due = clean_up_some(now, out);
  return std::min({owners_due, questions_due, cleanup_due, committer_.next_commit(), last_alive_due,
                   output_due, results_due, backups_due, commands_due, states_.retry(now, out)});
}

}  // namespace rota::actors
