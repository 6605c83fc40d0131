#pragma once

#include <map>

#include "actors/journal/output_store.hpp"
#include "core/messages/message.hpp"

namespace rota::actors {

/// Holds clients' requests for output until they can be answered. A request that follows a job
/// waits until the job has news, or until its deadline.
class OutputRequests {
 public:
  OutputRequests(Store& store, OutputStore& output) : store_(store), output_(output) {}

  void add(const Caller& caller, ReadOutput request, TimePoint now);
  /// Call this when a job has printed something, or its tasks have changed state.
  void on_job_changed(JobId job);
  void on_client_gone(const Address& client);
  /// Answers the requests that have news or are due, and returns the soonest deadline of the rest.
  /// Call it between transactions.
  TimePoint answer(TimePoint now, Outbox& out);

 private:
  struct Waiting {
    Caller caller;
    ReadOutput request;
    TimePoint deadline{};  ///< At this time the client gets a page, even an empty one.
    bool may_have_news = true;
  };

  /// Returns false if the request is to go on waiting.
  bool answer_one(Waiting& waiting, TimePoint now, Outbox& out);

  Store& store_;
  OutputStore& output_;
  std::multimap<JobId, Waiting> waiting_;
};

}  // namespace rota::actors
