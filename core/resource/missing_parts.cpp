#include "core/resource/missing_parts.hpp"

#include <algorithm>

namespace rota::resource {
namespace {

/// The queue asks again once a second.
constexpr Duration lifetime = std::chrono::seconds{3};

}  // namespace

void MissingParts::add(const Attempt& child, TimePoint now) {
  Selector elsewhere{.label = "name", .negated = true};
  for (const auto& part : child.parts)
    elsewhere.values.push_back(workers_.at(part.worker).info.name);
  auto request = child.request;
  auto rules = *request.rules;
  rules.require.push_back(std::move(elsewhere));
  request.rules = SharedRules{std::move(rules)};
  request.nodes = 1;
  if (request.guess_mem) request.each.mem_bytes = 0;
  entries_[child.id] = {std::move(request), now + lifetime};
}

TimePoint MissingParts::drop_lapsed(TimePoint now) {
  std::erase_if(entries_, [&](const auto& entry) { return now >= entry.second.lapses; });
  auto next = never;
  for (const auto& [child, entry] : entries_) next = std::min(next, entry.lapses);
  return next;
}

std::vector<WaitingTasks> MissingParts::waiting() const {
  std::vector<WaitingTasks> all;
  all.reserve(entries_.size());
  for (const auto& [child, entry] : entries_) all.push_back({entry.request, 1});
  return all;
}

}  // namespace rota::resource
