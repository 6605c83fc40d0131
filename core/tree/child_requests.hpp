#pragma once

#include <map>

#include "core/jobs/unique_numbers.hpp"
#include "core/messages/message.hpp"

namespace rota::tree {

/// Holds the queue's requests to its children.
/// Invariant: each request is sent again and again until it is answered or dropped, so a child must
/// take no harm from a repeat.
class ChildRequests {
 public:
  struct Pending {
    ToChild message;
    AttemptId portion{};  ///< The request is about this portion, unless it is 0.
    TimePoint due{};

    template <class Kind>
    bool is_a() const {
      return std::holds_alternative<Kind>(message.request);
    }
  };

  explicit ChildRequests(jobs::UniqueNumbers& numbers) : numbers_(numbers) {}

  /// Adds a request, which the next `send_due` sends for the first time.
  void add(ToChild message, AttemptId portion = {});
  /// Removes and returns the request that has been answered, unless it was dropped. If the child
  /// cannot do it for now, as on a full disk, the request stays and nothing is returned.
  std::optional<Pending> take_answered(std::uint64_t number, const FromChild& answer);
  /// Makes the requests to a child that has just connected due at once.
  void hurry(const ChildId& child);
  /// Returns the time at which the next request is due.
  TimePoint send_due(TimePoint now, Outbox& out);

  template <class Predicate>
  void drop_if(Predicate predicate) {
    std::erase_if(pending_, [&](const auto& entry) { return predicate(entry.second); });
  }
  /// Returns the unanswered requests by their numbers.
  const std::map<std::uint64_t, Pending>& pending() const { return pending_; }

 private:
  jobs::UniqueNumbers& numbers_;
  std::map<std::uint64_t, Pending> pending_;
};

}  // namespace rota::tree
