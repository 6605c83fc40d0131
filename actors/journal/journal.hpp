#pragma once

#include <functional>
#include <map>

#include "actors/journal/output_store.hpp"
#include "actors/journal/sign_of_life.hpp"
#include "core/messages/message.hpp"
#include "os/folder.hpp"

namespace rota::actors {

/// The queue's disk. It runs as an actor of its own, so that the queue never waits for an fsync.
/// Batches share a transaction until one is urgent or a short time has passed, and queries are
/// answered only between transactions: no client sees what a crash could take back.
///
/// If a commit fails, as on a full disk, the journal *stalls*: it keeps the batches, has the queue
/// retract the submissions among them, and tries the rest again until it can write them.
class Journal : public Machine {
 public:
  /// Makes a change of preset durable. That is kept outside the database, because `rota start`
  /// reads it before it takes the folder.
  using KeepPreset = std::function<void(const UsePreset&)>;

  Journal(const os::Folder& folder, const Settings& settings, KeepPreset keep_preset);

  /// Throws if the journal is behind the epoch that the folder is known to have `reached`, or lacks
  /// a commit that it has acknowledged. With 0, it is taken as it is.
  Recovery recover(std::uint64_t reached);
  /// Reads all of a journal that is small enough, and describes any damage that `recover` passed
  /// by.
  std::optional<std::string> look_for_damage();
  /// `check` is called before each commit, and again before the commit is acknowledged. It must not
  /// return if another scheduler has taken the folder over.
  void guard_commits(std::function<void()> check) { check_ownership_ = std::move(check); }
  void on_message(Envelope& envelope, TimePoint now, Outbox& out) override;
  TimePoint on_idle(TimePoint now, Outbox& out) override;
  void give_counts(Activity& to) override;

 private:
  struct Follower {
    Caller caller;
    ReadOutput request;
    TimePoint deadline{};  ///< By which it gets a page, even an empty one.
    bool has_news = true;
  };

  // journal.cpp
  void on_lookup(Lookup& lookup, Outbox& out);
  void on_query(Query& query, TimePoint now);
  void answer(const Query& query, Outbox& out);
  bool answer(Follower& follower, TimePoint now, Outbox& out);
  void answer_collector(Outbox& out);
  void notify(JobId job);

  // commits.cpp
  void on_write(Write write, TimePoint now);
  void apply(const Write& write);
  void roll_back();
  void try_to_commit(TimePoint now, Outbox& out);
  void commit(Outbox& out);
  /// Commits the open transaction, and raises the high-water mark.
  void make_durable();
  /// Commits only the purges, with the folder's reserve of room. Says whether there were any.
  bool purge_alone();
  void reclaim(Outbox& out);
  /// Returns whether there was anything to retract.
  bool retract(JobId first);

  const os::Folder& folder_;
  Store store_;
  OutputStore output_;
  KeepPreset keep_preset_;
  SignOfLife sign_of_life_{folder_.locks() / "alive"};
  std::function<void()> check_ownership_ = [] {};
  HighWaterFile high_water_file_{folder_};
  HighWater high_water_;

  std::vector<Write> pending_;  ///< Not yet durable.
  bool rolled_back_ = false;    ///< Otherwise all of those are in the open transaction.
  bool awaits_retraction_ = false;
  bool must_reclaim_ = false;
  TimePoint commit_by_ = never;
  TimePoint next_reserve_ = TimePoint::min();
  Histogram commits_;  ///< Since `give_counts`.

  std::optional<TimePoint> owners_expected_until_;
  bool owners_expected_ = true;
  std::vector<Query> queries_;
  std::multimap<JobId, Follower> followers_;

  std::optional<std::pair<Caller, Collect>> collector_;  ///< The parent.
  bool outbox_has_news_ = false;
  std::uint64_t collected_ = 0;
  std::uint64_t trimmed_ = 0;
};

}  // namespace rota::actors
