// Which workers a shape's rules leave it. A shape without rules costs nothing here.
#include <algorithm>
#include <utility>

#include "core/policy/timeline.hpp"

namespace rota::policy {
namespace {

/// Never the lowest bit, which stands for any worker.
LabelBits bit_of(const std::string& label, const std::string& value) {
  const std::hash<std::string> hash;
  return LabelBits{2} << ((hash(label) + 2 * hash(value)) % 63);
}

}  // namespace

LabelBits Timeline::suspects_of(const Rules& rules) {
  LabelBits bits = rules.with.empty() ? 0 : 1;
  for (const auto& selector : rules.require) {
    if (!selector.negated) return 1;
    for (const auto& value : selector.values) bits |= bit_of(selector.label, value);
  }
  return bits;
}

LabelBits Timeline::bits_of(const Labels& labels) {
  LabelBits bits = 1;
  for (const auto& [label, value] : labels) bits |= bit_of(label, value);
  return bits;
}

TimePoint Timeline::latest_by_rules(const Worker& worker, const Rules& rules) const {
  if (rules.unmet(worker.labels) != nullptr) return TimePoint::min();
  const auto until = neighbours_.company_until(rules, worker.labels);
  return until == never || until == Neighbours::running ? until : until - Duration{1};
}

bool Timeline::breaks_a_claim(const Worker& worker, const Rules& rules) const {
  return std::ranges::any_of(tied_claims_, [&](const auto& claim) {
    const auto& [theirs, there] = claim;
    return theirs->shuns(there->labels, rules, worker.labels) != nullptr ||
           rules.shuns(worker.labels, *theirs, there->labels) != nullptr;
  });
}

bool Timeline::has_company(const Shape& shape) const {
  return std::ranges::any_of(shape.request.rules->tags,
                             [&](const auto& tag) { return companions_.contains(tag); });
}

void Timeline::put_in_order(std::vector<WorkerId>& workers) const {
  std::ranges::sort(workers, {}, [&](WorkerId id) { return find(id)->serial; });
  workers.erase(std::unique(workers.begin(), workers.end()), workers.end());
}

std::optional<std::vector<WorkerId>> Timeline::named_by(const Selector& selector,
                                                        std::size_t most) const {
  if (selector.negated) return std::nullopt;
  std::vector<WorkerId> named;
  for (const auto& value : selector.values) {
    const auto found = by_label_.find({selector.label, value});
    if (found == by_label_.end()) continue;
    if (named.size() + found->second.size() > most) return std::nullopt;
    named.insert(named.end(), found->second.begin(), found->second.end());
  }
  return named;
}

void Timeline::draw_up_shortlist(Shape& shape) const {
  constexpr std::size_t always_few = 64;
  auto& list = shape.shortlist;
  list.reset();
  shape.scanned_at = 0;  // It counts places in the list.
  for (const auto& selector : shape.request.rules->require) {
    if (auto named =
            named_by(selector, list ? list->size() : std::max(always_few, workers_.size() / 8)))
      list = std::move(named);
  }
  if (list) put_in_order(*list);
}

std::vector<WorkerId> Timeline::favourites(const Shape& shape) const {
  std::vector<WorkerId> all;
  for (const auto& selector : shape.request.rules->prefer) {
    if (const auto named = named_by(selector, SIZE_MAX)) {
      all.insert(all.end(), named->begin(), named->end());
      continue;
    }
    for (const auto& worker : workers_) {
      if (selector.matches(worker->labels)) all.push_back(worker->id);
    }
  }
  put_in_order(all);
  return all;
}

std::size_t Timeline::candidates(const Shape& shape, std::size_t enough) const {
  std::size_t count = 0;
  const auto is_enough = [&](const Worker* worker) {
    return worker != nullptr && could_hold(*worker, shape, now_) && ++count >= enough;
  };
  const auto& rules = *shape.request.rules;
  if (shape.shortlist) {
    std::ranges::find_if(*shape.shortlist, is_enough, [&](WorkerId id) { return find(id); });
  } else if (!rules.require.empty() || !rules.with.empty() || shape.avoids_failing_workers) {
    std::ranges::find_if(workers_, is_enough, [](const auto& worker) { return worker.get(); });
  } else {
    for (std::size_t kind = 0; kind < classes_.size(); ++kind) {
      if (!shape.need[kind].empty()) count += classes_[kind].open;
    }
    std::ranges::find_if(ending_, is_enough);
  }
  return count;
}

void Timeline::watch_rules(Shape& shape, std::int64_t sign) {
  const auto& rules = *shape.request.rules;
  if (!rules.with.empty() || !rules.apart.empty()) tied_shapes_ += sign;
  for (const auto& tie : rules.with) {
    auto& shapes = companions_[tie.tag];
    sign > 0 ? void(shapes.insert(&shape)) : void(shapes.erase(&shape));
    if (shapes.empty()) companions_.erase(tie.tag);
  }
  if (sign < 0) return;
  shape.rules_hash = std::hash<std::string>{}(rules.text()) | 1U;
  draw_up_shortlist(shape);
}

void Timeline::book_ties(const Rules& rules, const Worker& worker, TimePoint from, TimePoint to,
                         std::int64_t sign) {
  if (!rules.has_ties()) return;
  neighbours_.book(rules, worker.labels, from, to, sign);
  if (sign < 0 && tied_shapes_ > 0) ++loosening_;
  for (const auto& tag : rules.tags) {
    if (from != Neighbours::running || !companions_.contains(tag)) continue;
    changed_company_.insert(tag);
    ++loosening_;
  }
}

bool Timeline::review_company() {
  bool changed = false;
  for (const auto& tag : std::exchange(changed_company_, {})) {
    const auto found = companions_.find(tag);
    if (found == companions_.end()) continue;
    for (auto* shape : found->second) changed = review(*shape) || changed;
  }
  return changed;
}

}  // namespace rota::policy
