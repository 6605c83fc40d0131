#include "actors/journal/unused_rows.hpp"

#include <algorithm>

#include "os/system.hpp"

namespace rota::actors {
namespace {

/// A client whose reply was lost may repeat its submission this long after the jobs were purged.
constexpr Duration token_life = std::chrono::hours{24};

constexpr std::size_t rows_read_in_a_step = 4'000;
constexpr std::size_t rows_deleted_in_a_step = 100;
constexpr std::uint64_t most_jobs = std::uint64_t{1} << 32U;

}  // namespace

UnusedRows::UnusedRows(Store& store)
    : store_(store), begins_a_submission_(std::min(raw(store.meta().next_job()), most_jobs)) {
  store.blobs().clear_marks();
}

bool UnusedRows::step() {
  bool goes_on = false;
  switch (phase_) {
    case Phase::mark_blobs: goes_on = mark_blobs(); break;
    case Phase::delete_blobs:
      store_.database().begin();
      goes_on = store_.blobs().delete_unmarked(next_blob_, rows_deleted_in_a_step);
      break;
    case Phase::note_tokens: goes_on = note_tokens(); break;
    case Phase::delete_tokens: goes_on = delete_tokens(); break;
    case Phase::done: return false;
  }
  if (!goes_on) phase_ = static_cast<Phase>(raw(phase_) + 1);
  return phase_ != Phase::done;
}

bool UnusedRows::mark_blobs() {
  std::size_t count = 0;
  for (auto rows = store_.database().query(
           "SELECT id, options, environment, items FROM jobs WHERE id >= ? ORDER BY id LIMIT ?",
           next_job_, rows_read_in_a_step);
       rows.next(); ++count) {
    next_job_ = JobId{std::max(raw(next_job_), rows.get<std::uint64_t>(0)) + 1};
    for (const int column : {1, 2, 3}) store_.blobs().mark(rows.get<std::int64_t>(column));
  }
  return count == rows_read_in_a_step;
}

std::vector<UnusedRows::Token> UnusedRows::next_tokens(std::size_t count) {
  std::vector<Token> tokens;
  for (auto rows = store_.database().query(
           "SELECT token, first_job, time FROM submissions WHERE token > ? ORDER BY token LIMIT ?",
           last_token_, count);
       rows.next();)
    tokens.push_back({std::string{rows.bytes(0)}, rows.get<JobId>(1), rows.get<WallTime>(2)});
  // After the last token, the next phase starts again from the first.
  last_token_ = tokens.size() == count ? tokens.back().text : "";
  return tokens;
}

bool UnusedRows::note_tokens() {
  for (const auto& token : next_tokens(rows_read_in_a_step)) {
    if (raw(token.first_job) < begins_a_submission_.size())
      begins_a_submission_[raw(token.first_job)] = true;
  }
  return !last_token_.empty();
}

bool UnusedRows::has_jobs(JobId first) {
  if (raw(first) >= begins_a_submission_.size()) return true;
  auto past = raw(first) + 1;
  while (past < begins_a_submission_.size() && !begins_a_submission_[past]) ++past;
  return store_.database().query("SELECT 1 FROM jobs WHERE id >= ? AND id < ?", first, past).next();
}

bool UnusedRows::delete_tokens() {
  const auto oldest_kept = os::wall_now() - token_life;
  for (const auto& token : next_tokens(rows_deleted_in_a_step)) {
    if (token.time >= oldest_kept || has_jobs(token.first_job)) continue;
    store_.database().begin();
    store_.database().run("DELETE FROM submissions WHERE token = ?", token.text);
  }
  return !last_token_.empty();
}

}  // namespace rota::actors
