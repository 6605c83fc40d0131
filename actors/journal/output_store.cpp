#include "actors/journal/output_store.hpp"

#include "actors/journal/checksum.hpp"
#include "actors/journal/extents.hpp"
#include "actors/journal/schema.hpp"
#include "transport/codec.hpp"

namespace rota::actors {
namespace {

/// Spooling stops when the disk has less than this free.
constexpr std::int64_t disk_reserve_bytes = std::int64_t{1} << 30U;

constexpr std::int64_t most_unpunched_bytes = std::int64_t{128} << 20U;

constexpr std::string_view output_end_key = "output-end";

}  // namespace

OutputStore::OutputStore(Store& store, const Path& folder, std::int64_t limit_bytes)
    : store_(store), packs_(folder), limit_bytes_(limit_bytes) {
  std::filesystem::create_directories(folder);
  const auto bytes = store_.meta().find(output_end_key);
  if (!bytes) return;
  if (const auto end = transport::try_decode<std::pair<std::int64_t, std::int64_t>>(*bytes))
    packs_.continue_after({end->first, end->second});
}

OutputStore::AttemptOutput& OutputStore::output_of_attempt(const Chunk& chunk) {
  const auto [entry, is_new] = attempts_.try_emplace(chunk.attempt);
  auto& attempt = entry->second;
  if (!is_new) return attempt;
  // After a restart, the worker sends again every chunk for which it has no receipt.
  auto rows = store_.database().query(
      "SELECT serial, rank, sequence FROM chunks WHERE attempt = ? ORDER BY serial", chunk.attempt);
  while (rows.next()) {
    attempt.serial = rows.get<std::int64_t>(0);
    attempt.sequences[rows.get<std::uint32_t>(1)] = rows.get<std::uint64_t>(2);
  }
  return attempt;
}

void OutputStore::set_owner(JobId job, Address client) {
  spools_[job].owner = client;
  if (known_owners_) known_owners_->insert(job);
}

void OutputStore::add(const Chunk& chunk) {
  auto& attempt = output_of_attempt(chunk);
  UnreadChunk unread{.attempt = chunk.attempt,
                     .position = chunk.task.position,
                     .serial = attempt.serial,
                     .receipt = OutputReceipt{chunk.worker, chunk.attempt, chunk.sequence},
                     .commit = next_commit_};
  const bool past_limit = chunk.offset >= static_cast<std::uint64_t>(limit_bytes_);
  const bool may_have_terminal = chunk.task.position == 0 && spools_.contains(chunk.task.job);
  if ((past_limit || may_have_terminal) && !attempt.options) {
    const auto job = store_.job(chunk.task.job);
    attempt.options = job ? job->options : share(JobOptions{});
  }
  const bool spooled = past_limit && attempt.options->streamed;
  const bool is_sweep = spooled && attempt.options->indices.is_array();
  if (spooled && known_owners_ && !known_owners_->contains(chunk.task.job))
    spools_.try_emplace(chunk.task.job);
  const auto spool = spools_.find(chunk.task.job);
  const bool lacks_room =
      is_sweep && (last_commit_failed_ || packs_.free_bytes() < disk_reserve_bytes);
  if (spooled && (spool == spools_.end() || lacks_room)) {
    attempt.is_cut_off = true;
  }

  auto& last_sequence = attempt.sequences[chunk.rank];
  if (chunk.sequence > last_sequence && chunk.bytes && !(spooled && attempt.is_cut_off)) {
    last_sequence = chunk.sequence;
    unread.serial = ++attempt.serial;
    const auto extent = packs_.append(*chunk.bytes);
    uncommitted_bytes_ += chunk.bytes->size();
    store_.database().run(
        "INSERT INTO chunks VALUES(?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, "
        "checksum_of(?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9))",
        chunk.attempt, attempt.serial, chunk.rank, chunk.sequence, chunk.stream, extent.pack,
        extent.start, extent.length, checksum_of(*chunk.bytes));
    if (spooled) unread.spooled = extent;
  }
  // A receipt covers all earlier chunks, so once one is held back, the later ones are too.
  attempt.waits_for_reader = attempt.waits_for_reader || (spooled && !is_sweep) ||
                             (may_have_terminal && attempt.options->process.has_terminal);
  if (!attempt.waits_for_reader || spool == spools_.end()) {
    release({.receipt = std::exchange(unread.receipt, std::nullopt)});
  }
  if (!unread.receipt && !unread.spooled) return;
  ROTA_ASSERT(spool != spools_.end());
  spool->second.unread.push_back(unread);
}

void OutputStore::release(const UnreadChunk& unread) {
  if (unread.receipt) {
    auto& sequence = receipts_[{unread.receipt->attempt, unread.receipt->worker}];
    sequence = std::max(sequence, unread.receipt->sequence);
  }
  if (unread.spooled) discards_.push_back(unread);
}

void OutputStore::on_read(JobId job, const ReadOutput::Cursor& cursor) {
  if (!cursor.remaining) return;
  std::erase_if(spools_[job].unread, [&](const UnreadChunk& unread) {
    const bool was_read =
        !cursor.remaining->contains(unread.position) ||
        std::ranges::any_of(cursor.begun, [&](const ReadOutput::Place& place) {
          return place.task == unread.position &&
                 std::pair{unread.attempt, unread.serial} <= std::pair{place.attempt, place.chunk};
        });
    if (was_read) release(unread);
    return was_read;
  });
}

template <class Condition>
void OutputStore::drop_spools(Condition condition) {
  std::erase_if(spools_, [&](const auto& entry) {
    if (!condition(entry.second)) return false;
    for (const auto& unread : entry.second.unread) release(unread);
    return true;
  });
}

void OutputStore::on_client_gone(Address client) {
  drop_spools([&](const Spool& spool) { return spool.owner == client; });
}

void OutputStore::drop_unowned() {
  known_owners_.reset();
  drop_spools([](const Spool& spool) { return !spool.owner; });
}

void OutputStore::record_end() {
  packs_.sync();
  if (!packs_.has_grown()) return;
  const auto end = packs_.end();
  store_.set_meta(output_end_key, transport::encode(std::pair{end.pack, end.start}));
}

void OutputStore::before_commit() {
  record_end();
  for (const auto& unread : discards_) {
    store_.database().begin();
    store_.database().run("UPDATE chunks SET length = 0, " UPDATED_CHECKSUM(
                              CHUNK_COLUMNS,
                              "attempt, serial, rank, sequence, stream, pack, start, 0, "
                              "bytes_checksum") "WHERE attempt = ? AND serial = ?",
                          unread.attempt, unread.serial);
  }
}

void OutputStore::roll_back() {
  const auto is_undone = [&](const UnreadChunk& unread) { return unread.commit == next_commit_; };
  for (auto& [job, spool] : spools_) std::erase_if(spool.unread, is_undone);
  std::erase_if(discards_, is_undone);
  attempts_.clear();
  last_commit_failed_ = true;
  uncommitted_bytes_ = 0;
  packs_.roll_back();
}

bool OutputStore::has_much_to_reclaim() const {
  return !is_pinned_ && (has_put_off_reclaim_ || unpunched_bytes_ > most_unpunched_bytes);
}

void OutputStore::on_reclaim_planned() {
  has_put_off_reclaim_ = false;
  unpunched_bytes_ = 0;
}

bool OutputStore::reclaim_some(const std::function<void()>& commit) {
  if (!reclaimer_) return false;
  try {
    const auto commit_moves = [&] {
      record_end();
      commit();
      packs_.on_committed();
    };
    if (put_off_if_pinned() || !reclaimer_->step(commit_moves)) reclaimer_.reset();
  } catch (const std::exception&) {
    packs_.roll_back();
    throw;
  }
  return reclaimer_.has_value();
}

OutputStored OutputStore::after_commit() {
  ++next_commit_;
  last_commit_failed_ = false;
  packs_.on_committed();
  uncommitted_bytes_ = 0;
  std::vector<Packs::Extent> holes;
  for (const auto& unread : std::exchange(discards_, {}))
    add_extent(holes, unread.spooled.value_or(Packs::Extent{}));
  for (const auto& hole : holes) {
    if (is_pinned_) {
      has_put_off_reclaim_ = true;
    } else if (!packs_.discard(hole)) {
      unpunched_bytes_ += hole.length;
    }
  }
  OutputStored stored;
  for (const auto& [key, sequence] : std::exchange(receipts_, {})) {
    const auto [attempt, worker] = key;
    stored.receipts.push_back({worker, attempt, sequence});
  }
  return stored;
}

}  // namespace rota::actors
