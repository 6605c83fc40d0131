#pragma once

#include "core/jobs/commits.hpp"

namespace rota::queue {

/// Holds the requests that the journal answers, until the journal has what it needs for that. A
/// listing waits only for the open batch to be sent. A `Wait` stays until its jobs have ended.
/// Invariant: no request stays for longer than `longest_wait`.
class JournalQueries {
 public:
  static constexpr Duration longest_wait = std::chrono::seconds{60};
  /// With this many waiting, a further `Wait` is answered at once, and its client asks again.
  static constexpr std::size_t most_waiters = 10'000;

  JournalQueries(const jobs::JobTable& jobs, const jobs::Commits& commits)
      : jobs_(jobs), commits_(commits) {}

  void add(Query query) { queries_.push_back(std::move(query)); }
  void add_waiter(const Caller& caller, Wait request, TimePoint now);
  void on_disconnected(const Address& client);
  /// Passes on to the journal all that need wait no longer, and returns the next deadline. It must
  /// be called after the open batch is sent, so that the answers show all that has happened.
  TimePoint send_due(TimePoint now, Outbox& out);

 private:
  struct Waiter {
    Caller caller;
    Wait request;
    TimePoint deadline{};
    std::size_t targets_ended = 0;  ///< The first so many targets need no second look.
  };

  bool is_over(Waiter& waiter) const;

  const jobs::JobTable& jobs_;
  const jobs::Commits& commits_;
  std::vector<Query> queries_;
  std::vector<Waiter> waiters_;
};

}  // namespace rota::queue
