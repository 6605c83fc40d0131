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

  void add(const Caller& caller, AwaitResults request, TimePoint now);
  void on_tasks_ended(const record::TasksEnded& ended);
  void on_client_gone(const Address& client) { waiting_.erase(client); }
  /// Says whether some request may have its answer after the next commit.
  bool has_news() const;
  /// Answers what it can, between two transactions. Returns when it must be called again.
  TimePoint answer(TimePoint now, Outbox& out);

 private:
  struct Waiting {
    Caller caller;
    AwaitResults request;
    TimePoint deadline{};
    bool may_have_news = true;
  };

  Store& store_;
  std::map<Address, Waiting> waiting_;
};

}  // namespace rota::actors
