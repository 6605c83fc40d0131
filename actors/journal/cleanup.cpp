#include "actors/journal/cleanup.hpp"

#include "actors/journal/purge.hpp"

namespace rota::actors {

void Cleanup::run_step(Outbox& out) {
  if (!has_work()) return;
  if (phase_ == Phase::idle) begin_round();
  if (std::exchange(has_new_request_, false)) set_aside_purged_children();
  step(out);
}

void Cleanup::run_at_once(Outbox& out) {
  // On a full disk, SQLite's log cannot grow. It can be used again once it has been merged.
  for (std::optional<std::uint64_t> failed_at;;) {
    try {
      if (failed_at) store_.database().execute("PRAGMA wal_checkpoint(RESTART)");
      begin_round();
      while (phase_ != Phase::idle) step(out);
      return;
    } catch (const std::exception& error) {
      store_.roll_back();
      if (std::exchange(failed_at, progress_) != progress_) continue;
      out.notice(std::string{"cannot give back all the room that a purge freed: "} + error.what());
      return;
    }
  }
}

void Cleanup::begin_round() {
  ++round_;
  is_requested_ = has_new_request_ = false;
  phase_ = Phase::idle;
  output_.on_reclaim_planned();
  set_aside_purged_children();
  phase_ = Phase::children;
}

void Cleanup::set_aside_purged_children() {
  to_remove_.clear();
  std::error_code missing;
  for (const auto& child : std::filesystem::directory_iterator{folder_.children(), missing}) {
    if (!store_.job(JobId{std::strtoull(child.path().filename().c_str(), nullptr, 10)}))
      to_remove_.push_back(child);
  }
  // A folder first loses its name, so that no new child resumes what is left of its queue.
  for (auto& child : to_remove_) {
    if (child.extension() == ".purged") continue;
    const auto old_name = std::exchange(child, Path{child} += ".purged");
    std::error_code has_been_resumed;
    std::filesystem::rename(old_name, child, has_been_resumed);
  }
}

bool Cleanup::remove_some_files(Outbox& out) {
  namespace fs = std::filesystem;
  constexpr int files_in_a_step = 4;
  try {
    for (int nth = 0; nth < files_in_a_step && !to_remove_.empty(); ++nth) {
      const auto path = to_remove_.back();
      if (fs::is_directory(fs::symlink_status(path)) && !fs::is_empty(path)) {
        to_remove_.push_back(*fs::directory_iterator{path});
      } else {
        fs::remove(path);
        to_remove_.pop_back();
      }
    }
  } catch (const fs::filesystem_error& error) {
    // The rest of that child's folder stays until the next round.
    while (to_remove_.back().parent_path() != folder_.children()) to_remove_.pop_back();
    to_remove_.pop_back();
    out.notice(std::string{"cannot remove the folder of a purged child: "} + error.what());
  }
  return !to_remove_.empty();
}

void Cleanup::step(Outbox& out) {
  const auto phase = std::exchange(phase_, Phase::idle);
  // Another scheduler's journal may refer to the output that this one is about to cut off.
  hooks_.check_ownership();
  const bool goes_on = work_on(phase, out);
  if (store_.database().in_transaction()) hooks_.commit();
  if (goes_on) {
    phase_ = phase;
    if (phase == Phase::leftovers || phase == Phase::pages) ++progress_;
  } else {
    enter(static_cast<Phase>(raw(phase) + 1));
  }
}

void Cleanup::enter(Phase phase) {
  rows_.reset();
  values_.reset();
  if (phase == Phase::values) values_.emplace(store_, folder_.values());
  if (phase == Phase::output) output_.begin_reclaim();
  if (phase == Phase::rows) rows_.emplace(store_);
  if (phase == Phase::idle) store_.database().execute("PRAGMA wal_checkpoint(TRUNCATE)");
  phase_ = phase;
}

bool Cleanup::work_on(Phase phase, Outbox& out) {
  switch (phase) {
    case Phase::children: return remove_some_files(out);
    case Phase::values: return values_ && !output_.put_off_if_pinned() && values_->step();
    case Phase::leftovers: return erase_some_leftovers(store_);
    case Phase::output: return output_.reclaim_some(hooks_.commit);
    case Phase::rows: return rows_ && rows_->step();
    case Phase::pages: return shrink_journal();
    case Phase::idle: break;
  }
  ROTA_ASSERT(phase != Phase::idle);
  return false;
}

bool Cleanup::shrink_journal() {
  auto& database = store_.database();
  database.begin();
  const auto free_pages = [&] { return database.first_value("PRAGMA freelist_count"); };
  const auto before = free_pages();
  database.execute("PRAGMA incremental_vacuum(128)");
  if (free_pages() != before) return true;
  // A purge may have left more since this round passed a phase, and a backup may have pinned the
  // output.
  const auto leftovers = store_.meta().leftovers();
  if (leftovers && leftovers->empty() && !is_requested_ && !output_.has_put_off_reclaim())
    store_.meta().set_leftovers(std::nullopt);
  return false;
}

}  // namespace rota::actors
