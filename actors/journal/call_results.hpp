#pragma once

#include <map>

#include "actors/journal/store.hpp"
#include "core/messages/message.hpp"

namespace rota::actors {

/// Returns the results of those calls that have ended, as many as fit in one answer. With
/// `finds_missing`, it also reports the calls whose jobs are not there, which costs more.
CallResults ended_calls(Store& store, const AwaitResults& request, bool finds_missing);
CallResults fetch_results(Store& store, const FetchResults& request);

/// Holds each client's `AwaitResults` until one of its calls has ended.
/// Invariant: a client has at most one request here.
class ResultRequests {
 public:
  explicit ResultRequests(Store& store) : store_(store) {}

  /// Looks at once, unless the open transaction has ends, which no client may see yet.
  void add(const Caller& caller, AwaitResults request, TimePoint now, Outbox& out);
  void on_tasks_ended(const record::TasksEnded& ended);
  void on_client_gone(const Address& client) {
    waiting_.erase(client);
    deadlines_.erase(client);
  }
  /// Says whether some request may have its answer after the next commit.
  bool has_news() const;
  /// Answers what it can, between two transactions. Returns when it must be called again.
  TimePoint answer(TimePoint now, Outbox& out);

 private:
  struct Waiting {
    Caller caller;
    AwaitResults request;
    bool may_have_news = true;
  };

  /// Returns false if the request is to go on waiting.
  bool answer_one(Waiting& waiting, TimePoint now, Outbox& out);

  Store& store_;
  bool has_uncommitted_ends_ = false;
  std::map<Address, Waiting> waiting_;
  /// Each client is answered at its deadline, and told of its jobs that are not there. A new
  /// request does not put that off.
  std::map<Address, TimePoint> deadlines_;
};

}  // namespace rota::actors
