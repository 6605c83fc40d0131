#pragma once

#include <map>

#include "core/messages/message.hpp"

namespace rota::queue {

/// The queue's requests to its children. Each is sent again until it is answered, so a child must
/// take no harm from a repeat.
class Errands {
 public:
  struct Errand {
    ToChild message;
    AttemptId portion{};  ///< The one that it is about, if any.
    TimePoint due{};

    template <class Kind>
    bool is_a() const {
      return std::holds_alternative<Kind>(message.request);
    }
  };

  /// `number` must be one that no epoch has used.
  void add(std::uint64_t number, ToChild message, AttemptId portion = {}) {
    errands_[number] = {std::move(message), portion};
  }
  /// The one that is answered, unless it has been dropped. A child that cannot do it for now, as on
  /// a full disk, is asked again later.
  std::optional<Errand> take(std::uint64_t number, const FromChild& answer) {
    const auto found = errands_.find(number);
    const auto* failure = std::get_if<Failure>(&answer.reply);
    if (found == errands_.end() || found->second.message.child != answer.child ||
        (failure != nullptr && !(failure->bad_input && found->second.is_a<Control>())))
      return std::nullopt;
    return std::move(errands_.extract(found).mapped());
  }
  template <class Test>
  void drop(Test test) {
    std::erase_if(errands_, [&](const auto& entry) { return test(entry.second); });
  }
  template <class Test>
  bool any(Test test) const {
    return std::ranges::any_of(errands_, [&](const auto& entry) { return test(entry.second); });
  }
  /// For a child that has just connected.
  void hurry(const ChildId& child) {
    for (auto& [number, errand] : errands_) {
      if (errand.message.child == child) errand.due = {};
    }
  }
  /// Returns when the next is due.
  TimePoint send(TimePoint now, Outbox& out) {
    constexpr Duration patience = std::chrono::seconds{5};
    auto wake = never;
    for (auto& [number, errand] : errands_) {
      if (now >= errand.due || errand.due > now + patience) {
        out.envelopes().push_back({{Role::queue}, {Role::child_router}, number, errand.message});
        if (auto* submit = std::get_if<Submit>(&errand.message.request)) submit->repeat = true;
        errand.due = now + patience;
      }
      wake = std::min(wake, errand.due);
    }
    return wake;
  }

 private:
  std::map<std::uint64_t, Errand> errands_;
};

}  // namespace rota::queue
