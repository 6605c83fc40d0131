#pragma once

#include <functional>

#include "actors/journal/output_store.hpp"
#include "actors/journal/row_sweep.hpp"
#include "os/folder.hpp"

namespace rota::actors {

/// Gives the file system back the room of all that has been purged. It works in steps of a few
/// milliseconds, between the queue's transactions, so that a purge holds up no submission. The
/// journal notes that a cleanup is due, and the next scheduler begins again if this one ends first.
class Cleanup {
 public:
  /// `commit` must make the journal's open transaction durable.
  Cleanup(const os::Folder& folder, Store& store, OutputStore& output, std::function<void()> commit)
      : folder_(folder), store_(store), output_(output), commit_(std::move(commit)) {}

  /// Starts from the beginning, even if a cleanup is under way.
  void begin();
  bool is_under_way() const { return phase_ != Phase::idle; }
  /// Does one step. If that throws, the cleanup is over and the caller must roll back.
  void step();
  /// Counts the steps that have deleted rows of purged jobs or shrunk the journal, which no later
  /// cleanup has to do again.
  std::uint64_t progress() const { return progress_; }

 private:
  /// The output comes before the journal's own pages, since moving those needs room.
  enum class Phase : std::uint8_t { children, leftovers, output, rows, pages, idle };

  /// Does a step of the phase, and returns whether the phase goes on.
  bool work_on(Phase phase);
  void enter(Phase phase);
  void set_aside_purged_children();
  bool shrink_journal();

  const os::Folder& folder_;
  Store& store_;
  OutputStore& output_;
  std::function<void()> commit_;
  Phase phase_ = Phase::idle;
  std::uint64_t progress_ = 0;
  std::vector<Path> purged_children_;
  std::optional<RowSweep> rows_;
};

}  // namespace rota::actors
