#pragma once

#include <functional>
#include <map>

#include "actors/queue/output_store.hpp"
#include "core/messages/message.hpp"
#include "transport/folder.hpp"

namespace rota {

/// The queue's disk. It runs as an actor of its own, so that the queue never waits for an fsync.
/// Batches share a transaction until one is urgent or a short time has passed, and queries are
/// answered only between transactions: no client sees what a crash could take back.
class Journal : public Machine {
 public:
  /// Makes a change of preset durable. That is kept outside the database, because `rota start`
  /// reads it before it takes the folder.
  using KeepPreset = std::function<void(const UsePreset&)>;

  Journal(const Folder& folder, const Settings& settings, KeepPreset keep_preset);

  Recovery recover() { return store_.recover(); }
  void on_message(Envelope& envelope, TimePoint now, Outbox& out) override;
  TimePoint on_idle(TimePoint now, Outbox& out) override;

 private:
  struct Follower {
    Caller caller;
    ReadOutput request;
    TimePoint deadline{};  ///< By which it gets a page, even an empty one.
    bool has_news = true;
  };

  void on_write(Write& write, TimePoint now);
  void on_query(Query& query, TimePoint now);
  void commit(Outbox& out);
  void answer(const Query& query, Outbox& out);
  bool answer(Follower& follower, TimePoint now, Outbox& out);

  Store store_;
  OutputStore output_;
  KeepPreset keep_preset_;
  std::optional<Batch> unconfirmed_;
  std::optional<Counts> totals_;  ///< To be written with the commit.
  TimePoint commit_by_ = never;
  std::optional<TimePoint> owners_expected_until_;
  bool owners_expected_ = true;
  std::vector<Query> queries_;
  std::multimap<JobId, Follower> followers_;
};

}  // namespace rota
