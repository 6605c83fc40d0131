#pragma once

#include <functional>

#include "actors/journal/cleanup.hpp"
#include "core/messages/message.hpp"
#include "os/folder.hpp"

namespace rota::actors {

/// Makes the queue's batches of records durable. Batches share a transaction until one of them is
/// urgent or a short time has passed.
///
/// If a commit fails, as it does on a full disk, the journal *stalls*. It keeps the batches, has
/// the queue retract the submissions among them, and tries the rest again until it can write them.
///
/// Invariant: the open transaction holds every pending batch, unless it has been rolled back. In
/// that case no transaction is open, and the next commit applies the batches again.
class Committer {
 public:
  /// Applies a batch's records to the open transaction. It gets a batch again after a roll-back.
  using Apply = std::function<void(const Write&)>;

  Committer(const os::Folder& folder, Store& store, OutputStore& output, Apply apply)
      : folder_(folder), store_(store), output_(output), apply_(std::move(apply)) {}

  /// Notes how far the journal has come when an epoch begins.
  void start_at(const HighWater& reached);
  /// See `Journal::guard_commits`.
  void set_ownership_check(std::function<void()> check) { check_ownership_ = std::move(check); }

  void add(Write batch, TimePoint now);
  /// Makes the next commit due now, because a client waits for it. A stall keeps its own pace.
  void hurry(TimePoint now);
  /// Makes every batch so far visible to statements on the open transaction.
  void flush(TimePoint now);
  /// Commits, or tries to, if that is due. Returns false if a transaction stays open.
  bool commit_if_due(TimePoint now, Outbox& out);
  /// Returns the time by which `commit_if_due` must be called again.
  TimePoint next_commit() const { return awaits_retraction_ ? never : commit_by_; }
  bool is_stalled() const { return rolled_back_; }
  /// Makes a change that is in no batch, in a transaction of its own. Call it between transactions.
  /// If it throws, nothing has changed.
  void commit_alone(const std::function<void()>& change);
  /// Gives back a little of the room that purges have freed. Returns whether more is to be done.
  /// Call it between transactions.
  bool clean_up_some(Outbox& out);
  const Cleanup& cleanup() const { return cleanup_; }
  void request_cleanup() { cleanup_.request(); }

  void give_counts(Activity& to);
  void check_invariants() const;

 private:
  void apply(const Write& batch);
  void roll_back();
  /// Commits. If the disk is full it makes what room it can, and then tells the queue of the stall.
  void commit_or_stall(TimePoint now, Outbox& out);
  void commit(Outbox& out);
  /// Commits the open transaction, and raises the high-water mark.
  void make_durable();
  /// Commits only the pending purges, using the folder's reserve. Returns whether there were any.
  bool commit_purges_alone();
  void use_reserve_for_a_purge();
  /// Drops the pending records of the jobs from `first` on. Returns whether there were any.
  bool retract(JobId first);

  const os::Folder& folder_;
  Store& store_;
  OutputStore& output_;
  Apply apply_;
  std::function<void()> check_ownership_ = [] {};
  HighWaterFile high_water_file_{folder_};
  HighWater high_water_;
  Cleanup cleanup_{
      folder_,
      store_,
      output_,
      {.commit = [this] { make_durable(); }, .check_ownership = [this] { check_ownership_(); }}};

  std::vector<Write> pending_;  ///< These batches are not yet durable.
  bool rolled_back_ = false;
  bool awaits_retraction_ = false;
  TimePoint commit_by_ = never;
  TimePoint next_reserve_check_ = TimePoint::min();
  Histogram commit_times_;  ///< These are of the commits since the last `give_counts`.
};

}  // namespace rota::actors
