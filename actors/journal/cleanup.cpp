#include "actors/journal/cleanup.hpp"

#include "actors/journal/purge.hpp"

namespace rota::actors {

void Cleanup::begin() {
  output_.on_reclaim_planned();
  set_aside_purged_children();
  phase_ = Phase::children;
}

void Cleanup::set_aside_purged_children() {
  purged_children_.clear();
  std::error_code missing;
  for (const auto& child : std::filesystem::directory_iterator{folder_.children(), missing}) {
    if (!store_.job(JobId{std::strtoull(child.path().filename().c_str(), nullptr, 10)}))
      purged_children_.push_back(child);
  }
  // A folder first loses its name, so that no new child resumes what is left of its queue.
  for (auto& child : purged_children_) {
    if (child.extension() == ".purged") continue;
    const auto old_name = std::exchange(child, Path{child} += ".purged");
    std::error_code has_been_resumed;
    std::filesystem::rename(old_name, child, has_been_resumed);
  }
}

void Cleanup::step() {
  const auto phase = std::exchange(phase_, Phase::idle);
  const bool goes_on = work_on(phase);
  if (store_.database().in_transaction()) commit_();
  if (goes_on) {
    phase_ = phase;
    if (phase == Phase::leftovers || phase == Phase::pages) ++progress_;
  } else {
    enter(static_cast<Phase>(raw(phase) + 1));
  }
}

void Cleanup::enter(Phase phase) {
  rows_.reset();
  if (phase == Phase::output) output_.begin_reclaim();
  if (phase == Phase::rows) rows_.emplace(store_);
  if (phase == Phase::idle) store_.database().execute("PRAGMA wal_checkpoint(TRUNCATE)");
  phase_ = phase;
}

bool Cleanup::work_on(Phase phase) {
  switch (phase) {
    case Phase::children:
      if (purged_children_.empty()) return false;
      std::filesystem::remove_all(purged_children_.back());
      purged_children_.pop_back();
      return true;
    case Phase::leftovers: return erase_some_leftovers(store_);
    case Phase::output: return output_.reclaim_some(commit_);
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
  // The next page of a purge may have left more over since this cleanup passed that phase.
  if (const auto leftovers = store_.meta().leftovers(); leftovers && leftovers->empty())
    store_.meta().set_leftovers(std::nullopt);
  return false;
}

}  // namespace rota::actors
