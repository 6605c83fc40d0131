#include "actors/journal/journal.hpp"

#include "actors/answering.hpp"
#include "actors/journal/listing.hpp"
#include "actors/journal/output_reader.hpp"
#include "actors/journal/purge.hpp"
#include "actors/journal/unreported.hpp"
#include "os/meter.hpp"

namespace rota::actors {
namespace {

using namespace std::chrono_literals;

/// No commit is due later than this, unless the clock has been set back.
constexpr Duration longest_commit_delay = 1s;
constexpr Duration follower_patience = 5s;
/// After a restart, the time that each `rota run` has to call again.
constexpr Duration owner_patience = 60s;

}  // namespace

Journal::Journal(const os::Folder& folder, const Settings& settings, KeepPreset keep_preset)
    : folder_(folder),
      store_(folder.journal()),
      output_(store_, folder.output(), settings.number("output-limit")),
      keep_preset_(std::move(keep_preset)) {}

void Journal::on_message(Envelope& envelope, TimePoint now, Outbox& out) {
  handle(
      envelope.message, [&](Write& write) { on_write(std::move(write), now); },
      [&](Query& query) { on_query(query, now); }, [&](Lookup& lookup) { on_lookup(lookup, out); },
      [&](const Disconnected& event) {
        output_.on_client_gone(event.peer);
        if (event.peer == parent_as_client) collector_.reset();
        std::erase_if(followers_,
                      [&](const auto& entry) { return entry.second.caller.client == event.peer; });
      });
}

void Journal::on_lookup(Lookup& lookup, Outbox& out) {
  try_to_answer(lookup.caller, out, [&] {
    if (const auto* purge = std::get_if<Purge>(&lookup.request)) {
      find_purgeable(store_, *purge, lookup);
      std::erase_if(lookup.purgeable,
                    [&](const auto& entry) { return output_.has_owner(entry.job); });
    } else {
      store_.fill(lookup);
    }
    out.send(Role::queue, std::move(lookup));
  });
}

void Journal::notify(JobId job) {
  const auto [first, last] = followers_.equal_range(job);
  for (auto entry = first; entry != last; ++entry) entry->second.has_news = true;
}

void Journal::on_query(Query& query, TimePoint now) {
  if (const auto* collect = std::get_if<Collect>(&query.request)) {
    if (collector_ && query.caller.request < collector_->first.request)
      return;  // It is a late copy.
    collector_ = {query.caller, *collect};
    collected_ = collect->after;
    outbox_has_news_ = true;
    return;
  }
  auto* read = std::get_if<ReadOutput>(&query.request);
  if ((read == nullptr || !read->follow) && !rolled_back_) commit_by_ = now;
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

TimePoint Journal::on_idle(TimePoint now, Outbox& out) {
  if (!owners_expected_until_) owners_expected_until_ = now + owner_patience;
  if (owners_expected_ && now >= owners_expected_until_) {
    owners_expected_ = false;
    output_.drop_unowned();
  }
  const bool is_early =
      commit_by_ != never && now < commit_by_ && commit_by_ <= now + longest_commit_delay;
  if (is_early && store_.database().in_transaction()) return commit_by_;
  if (!awaits_retraction_ && !(is_early && rolled_back_)) try_to_commit(now, out);
  answer_collector(out);
  os::Busy::turn_to(Work::control);
  for (const auto& query : std::exchange(queries_, {})) answer(query, out);
  auto wake = owners_expected_ ? owners_expected_until_.value_or(never) : never;
  wake = std::min(wake, sign_of_life_.give(now));
  if (!awaits_retraction_) wake = std::min(wake, commit_by_);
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
        [&](const ListUnreported&) { out.reply(query.caller, list_unreported(store_)); },
        [&](const ListTasks& request) { out.reply(query.caller, list_tasks(store_, request)); });
  });
}

bool Journal::answer(Follower& follower, TimePoint now, Outbox& out) {
  if (!std::exchange(follower.has_news, false) && now < follower.deadline) return false;
  bool waits_on = false;
  try_to_answer(follower.caller, out, [&] {
    auto page = read_output(store_, output_, follower.request);
    const bool moved = page.next != follower.request.from ||
                       page.tasks.unfinished() != follower.request.unfinished;
    waits_on = !moved && now < follower.deadline;
    if (!waits_on) out.reply(follower.caller, std::move(page));
  });
  return !waits_on;
}

void Journal::answer_collector(Outbox& out) {
  if (!collector_ || !std::exchange(outbox_has_news_, false)) return;
  const os::Busy busy{Work::bookkeeping};
  const auto asker = *std::exchange(collector_, std::nullopt);
  try_to_answer(asker.first, out, [&] {
    auto page = store_.read_outbox(asker.second.after);
    page.news.empty() && asker.second.waits ? void(collector_ = asker)
                                            : out.reply(asker.first, std::move(page));
  });
}

}  // namespace rota::actors
