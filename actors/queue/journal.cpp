#include "actors/queue/journal.hpp"

#include "actors/queue/listing.hpp"
#include "actors/queue/output_reader.hpp"
#include "core/model/errors.hpp"

namespace rota {
namespace {

using namespace std::chrono_literals;

/// How long a result that nobody waits for may wait to share a commit.
constexpr Duration commit_delay = 25ms;
/// With this much output uncommitted, its tasks will soon be waiting for receipts.
constexpr std::size_t pressing_output_bytes = std::size_t{1} << 20U;
constexpr Duration follower_patience = 5s;
/// After a restart, the time that each `rota run` has to call again.
constexpr Duration owner_patience = 60s;

/// Runs a query, whose failure is the client's to hear of and must not end the instance.
template <class Step>
bool try_to_answer(const Caller& caller, Outbox& out, Step step) {
  try {
    return step();
  } catch (const InputError& error) {
    out.reply(caller, Failure{error.what(), true});
  } catch (const Error& error) {
    out.reply(caller, Failure{error.what(), false});
  }
  return true;
}

}  // namespace

Journal::Journal(const Folder& folder, const Settings& settings, KeepPreset keep_preset)
    : store_(folder.journal()),
      output_(store_, folder.output(), settings.number("output-limit")),
      keep_preset_(std::move(keep_preset)) {}

void Journal::on_message(Envelope& envelope, TimePoint now, Outbox& out) {
  handle(
      envelope.message, [&](Write& write) { on_write(write, now); },
      [&](Query& query) { on_query(query, now); },
      [&](Lookup& lookup) {
        try_to_answer(lookup.caller, out, [&] {
          store_.fill(lookup);
          out.send(Role::queue, std::move(lookup));
          return true;
        });
      },
      [&](const Disconnected& event) {
        output_.on_client_gone(event.peer);
        std::erase_if(followers_,
                      [&](const auto& entry) { return entry.second.caller.client == event.peer; });
      });
}

void Journal::on_write(Write& write, TimePoint now) {
  const auto notify = [&](JobId job) {
    const auto [first, last] = followers_.equal_range(job);
    for (auto entry = first; entry != last; ++entry) entry->second.has_news = true;
  };
  if (!write.records.empty()) {
    store_.database().begin();
    totals_ = write.totals;
  }
  for (const auto& record : write.records) {
    if (const auto* chunk = std::get_if<Chunk>(&record)) {
      output_.add(*chunk, owners_expected_);
      notify(chunk->task.job);
    }
    handle(record,
           [&](const auto& change) -> decltype(store_.write(change)) { store_.write(change); });
    handle(
        record, [&](const record::JobChanged& change) { notify(change.job); },
        [&](const record::AttemptChanged& change) {
          if (change.row.result) output_.on_attempt_ended(change.row.id);
        },
        [&](const UsePreset& change) {
          keep_preset_(change);
          output_.set_limit(change.settings.number("output-limit"));
        },
        [&](const record::Submission& submission) {
          if (!submission.jobs.empty() && submission.jobs[0].program.options->streamed) {
            output_.set_owner(submission.first, submission.client);
          }
        });
  }
  unconfirmed_ = write.batch;
  const bool urgent = write.urgent || output_.uncommitted_bytes() >= pressing_output_bytes;
  commit_by_ = std::min(commit_by_, urgent ? now : now + commit_delay);
}

void Journal::on_query(Query& query, TimePoint now) {
  auto* read = std::get_if<ReadOutput>(&query.request);
  if (read == nullptr || !read->follow) commit_by_ = now;
  if (read == nullptr) {
    queries_.push_back(std::move(query));
    return;
  }
  if (read->owner) {
    output_.set_owner(read->job.job, query.caller.client);
    output_.on_read(read->job.job, read->from);
  }
  const auto job = read->job.job;
  const auto deadline = read->follow ? now + follower_patience : now;
  followers_.emplace(job, Follower{query.caller, std::move(*read), deadline});
}

void Journal::commit(Outbox& out) {
  if (const auto totals = std::exchange(totals_, std::nullopt)) store_.write(*totals);
  output_.before_commit();
  store_.database().commit();
  commit_by_ = never;
  if (auto stored = output_.after_commit(); !stored.receipts.empty())
    out.send(Role::resource, std::move(stored));
  if (const auto batch = std::exchange(unconfirmed_, std::nullopt))
    out.send(Role::queue, Written{*batch});
}

TimePoint Journal::on_idle(TimePoint now, Outbox& out) {
  if (!owners_expected_until_) owners_expected_until_ = now + owner_patience;
  if (owners_expected_ && now >= owners_expected_until_) {
    owners_expected_ = false;
    output_.drop_unowned();
  }
  if (store_.database().in_transaction() && commit_by_ != never && now < commit_by_ &&
      commit_by_ <= now + commit_delay) {
    return commit_by_;
  }
  commit(out);
  for (const auto& query : std::exchange(queries_, {})) answer(query, out);
  auto wake = owners_expected_ ? owners_expected_until_.value_or(never) : never;
  for (auto entry = followers_.begin(); entry != followers_.end();) {
    if (answer(entry->second, now, out)) {
      entry = followers_.erase(entry);
    } else {
      wake = std::min(wake, (entry++)->second.deadline);
    }
  }
  return wake;
}

void Journal::answer(const Query& query, Outbox& out) {
  try_to_answer(query.caller, out, [&] {
    handle(
        query.request,
        [&](const Wait& request) { out.reply(query.caller, tally(store_, request.targets)); },
        [&](const ListTasks& request) { out.reply(query.caller, list_tasks(store_, request)); });
    return true;
  });
}

bool Journal::answer(Follower& follower, TimePoint now, Outbox& out) {
  if (!std::exchange(follower.has_news, false) && now < follower.deadline) return false;
  return try_to_answer(follower.caller, out, [&] {
    auto page = read_output(store_, output_, follower.request);
    const bool moved = page.next != follower.request.from ||
                       page.tasks.unfinished() != follower.request.unfinished;
    if (!moved && now < follower.deadline) return false;
    out.reply(follower.caller, std::move(page));
    return true;
  });
}

}  // namespace rota
