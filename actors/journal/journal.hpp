#pragma once

#include <functional>

#include "actors/journal/backups.hpp"
#include "actors/journal/call_results.hpp"
#include "actors/journal/committer.hpp"
#include "actors/journal/end_commands.hpp"
#include "actors/journal/last_alive.hpp"
#include "actors/journal/output_requests.hpp"
#include "actors/journal/parent_feed.hpp"
#include "actors/journal/purge_search.hpp"
#include "actors/journal/state_files.hpp"

namespace rota::actors {

/// The actor that does the queue's disk work, so that the queue never waits for an fsync. It hands
/// each record and each request to the part that deals with it.
///
/// Invariant: it answers clients only between transactions, so no client sees what a crash could
/// take back.
class Journal : public Machine {
 public:
  /// Makes a change of preset durable. The preset is kept outside the database, because `rota
  /// start` reads it before it takes the folder.
  using KeepPreset = std::function<void(const UsePreset&)>;

  Journal(const os::Folder& folder, const Settings& settings, KeepPreset keep_preset);

  /// Begins the next epoch, and returns what the queue starts from. Throws if the journal is behind
  /// the epoch that the folder is known to have `reached`, or lacks a commit that it has
  /// acknowledged. If `reached` is 0, it accepts the journal as it is.
  Recovery recover(std::uint64_t reached);
  /// Reads the whole journal if that is quick, and describes any damage that `recover` passed by.
  std::optional<std::string> look_for_damage();
  /// The journal calls `check` before each commit, and again before it acknowledges the commit. The
  /// call must not return if another scheduler has taken the folder over.
  void guard_commits(std::function<void()> check) {
    committer_.set_ownership_check(std::move(check));
  }

  void on_message(Envelope& envelope, TimePoint now, Outbox& out) override;
  TimePoint on_idle(TimePoint now, Outbox& out) override;
  void on_wall_clock_set(WallClock clock) override { wall_clock_ = clock; }
  void give_counts(Activity& to) override { committer_.give_counts(to); }
  void check_invariants() const override { committer_.check_invariants(); }

 private:
  struct Question {
    Caller caller;
    std::function<Message()> make_reply;
    bool is_listing = false;
  };
  struct CleanupWaiter {
    Caller caller;
    std::uint64_t round = 0;
  };

  void on_write(Write batch, TimePoint now);
  void apply(const Record& record);
  void on_lookup(Lookup& lookup, TimePoint now, Outbox& out);
  void on_disconnected(const Address& peer);

  void on_query(Query& query, TimePoint now, Outbox& out);
  /// Replies with `answer(store_, request)` once all earlier records are durable.
  template <class Asked, class Answer>
  void answer_after_commit(const Caller& caller, Asked& request, Answer answer);
  void on_read_output(const Caller& caller, ReadOutput request, TimePoint now);

  /// Answers the next few questions. Returns when it must be called again.
  TimePoint answer_some(TimePoint now, Outbox& out);
  /// Does a step of the cleanup after a purge. Returns when it must be called again.
  TimePoint clean_up_some(TimePoint now, Outbox& out);
  /// Gives up on the owners of spooled output who have not returned since the restart, once their
  /// time is over. Returns when it must be called again.
  TimePoint expire_owners(TimePoint now);

  const os::Folder& folder_;
  KeepPreset keep_preset_;
  Store store_;
  OutputStore output_;
  Committer committer_;
  OutputRequests output_requests_{store_, output_};
  ResultRequests result_requests_{store_};
  ParentFeed parent_feed_{store_.database()};
  Backups backups_{folder_, store_.database(), output_};
  WallClock wall_clock_;
  LastAliveFile last_alive_{folder_.locks() / "alive"};
  PurgeSearch purge_search_{store_, folder_};
  StateWriter states_{folder_};
  EndCommands end_commands_{folder_, store_, committer_};
  std::vector<Question> questions_;
  std::vector<CleanupWaiter> awaiting_cleanup_;
  /// These clients have begun a purge. If one goes before its last page, a cleanup is still due.
  std::set<Address> purgers_;
  /// This is unset until the first `on_idle`, and `never` once the time has passed.
  std::optional<TimePoint> owners_expected_until_;
};

}  // namespace rota::actors
