#include "core/tree/child_requests.hpp"

#include <algorithm>

namespace rota::tree {
namespace {

constexpr Duration repeat_interval = std::chrono::seconds{5};

}  // namespace

void ChildRequests::add(ToChild message, AttemptId portion) {
  pending_.emplace(numbers_.take(), Pending{.message = std::move(message), .portion = portion});
}

std::optional<ChildRequests::Pending> ChildRequests::take_answered(std::uint64_t number,
                                                                   const FromChild& answer) {
  const auto found = pending_.find(number);
  if (found == pending_.end() || found->second.message.child != answer.child) return std::nullopt;
  if (const auto* failure = std::get_if<Failure>(&answer.reply)) {
    // A `Control` that the child finds wrong would be just as wrong the next time.
    const bool is_final = failure->bad_input && found->second.is_a<Control>();
    if (!is_final) return std::nullopt;
  }
  return std::move(pending_.extract(found).mapped());
}

void ChildRequests::hurry(const ChildId& child) {
  for (auto& [number, request] : pending_) {
    if (request.message.child == child) request.due = {};
  }
}

TimePoint ChildRequests::send_due(TimePoint now, Outbox& out) {
  auto wake = never;
  for (auto& [number, request] : pending_) {
    if (now >= request.due) {
      out.envelopes().push_back({.from = {Role::queue},
                                 .to = {Role::child_router},
                                 .request = number,
                                 .message = request.message});
      if (auto* submit = std::get_if<Submit>(&request.message.request)) submit->repeat = true;
      request.due = now + repeat_interval;
    }
    wake = std::min(wake, request.due);
  }
  return wake;
}

}  // namespace rota::tree
