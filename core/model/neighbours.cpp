#include "core/model/neighbours.hpp"

#include <algorithm>
#include <utility>

namespace rota::inline model {

void Neighbours::Spans::add(const key_type& span, std::int64_t count) {
  const auto left = (*this)[span] += count;
  if (left == 0) erase(span);
}

TimePoint Neighbours::Spans::running_until() const {
  const auto past = upper_bound({running, never});
  return past == begin() ? running : std::prev(past)->first.second;
}

TimePoint Neighbours::Spans::next_gap(TimePoint from, Duration length) const {
  from = std::max(from, running_until());
  for (auto next = upper_bound({running, never});
       from != never && next != end() && next->first.first < after(from, length); ++next)
    from = std::max(from, next->first.second);
  return from;
}

Neighbours::Domains& Neighbours::Tag::domains(const std::string& label) const {
  const auto [entry, is_new] = by_label.try_emplace(label);
  if (!is_new) return entry->second;
  for (const auto& [worker, spans] : by_worker) {
    for (const auto& [span, count] : spans)
      entry->second[domain_of(*worker, label)].tagged.add(span, count);
  }
  return entry->second;
}

void Neighbours::book(Domains& domains, const std::string& name, Spans Domain::*kind,
                      const Spans::key_type& span, std::int64_t sign) {
  auto& domain = domains[name];
  (domain.*kind).add(span, sign);
  if (domain.tagged.empty() && domain.shunning.empty()) domains.erase(name);
}

void Neighbours::book(const Rules& rules, const Labels& worker, TimePoint from, TimePoint to,
                      std::int64_t sign) {
  for (const auto& name : rules.tags) {
    auto& tag = tags_[name];
    auto& spans = tag.by_worker[&worker];
    spans.add({from, to}, sign);
    if (spans.empty()) tag.by_worker.erase(&worker);
    for (auto& [label, domains] : tag.by_label)
      book(domains, domain_of(worker, label), &Domain::tagged, {from, to}, sign);
    if (from == running) tag.running_tasks += sign;
    tag.bookings += sign;
    if (tag.bookings == 0) tags_.erase(name);
  }
  for (const auto& tie : rules.apart) {
    auto& tag = tags_[tie.tag];
    book(tag.domains(tie.label), domain_of(worker, tie.label), &Domain::shunning, {from, to}, sign);
    tag.bookings += sign;
    if (tag.bookings == 0) tags_.erase(tie.tag);
  }
}

const Neighbours::Spans* Neighbours::tagged(const TagRule& tie, const Labels& worker) const {
  const auto tag = tags_.find(tie.tag);
  if (tag == tags_.end()) return nullptr;
  const auto& domains = tag->second.domains(tie.label);
  const auto found = domains.find(domain_of(worker, tie.label));
  return found == domains.end() ? nullptr : &found->second.tagged;
}

template <class Visit>
void Neighbours::for_each_conflict(const Rules& rules, const Labels& worker, Visit visit) const {
  for (const auto& tie : rules.apart) {
    if (const auto* spans = tagged(tie, worker)) visit(*spans);
  }
  for (const auto& name : rules.tags) {
    const auto tag = tags_.find(name);
    if (tag == tags_.end()) continue;
    for (const auto& [label, domains] : tag->second.by_label) {
      const auto found = domains.find(domain_of(worker, label));
      if (found != domains.end()) visit(found->second.shunning);
    }
  }
}

bool Neighbours::allow(const Rules& rules, const Labels& worker) const {
  bool allowed = company_until(rules, worker) != running;
  for_each_conflict(rules, worker, [&](const Spans& spans) {
    allowed = allowed && spans.running_until() == running;
  });
  return allowed;
}

TimePoint Neighbours::earliest(const Rules& rules, const Labels& worker, TimePoint from,
                               Duration length) const {
  for (auto before = never; from != never && std::exchange(before, from) != from;) {
    for_each_conflict(rules, worker,
                      [&](const Spans& spans) { from = spans.next_gap(from, length); });
  }
  return from;
}

TimePoint Neighbours::company_until(const Rules& rules, const TagRule& tie,
                                    const Labels& worker) const {
  const auto* spans = tagged(tie, worker);
  const auto until = spans != nullptr ? spans->running_until() : running;
  if (!rules.has_tag(tie.tag)) return until;
  // The task has the tag that it must be with. It may then be the first of its group to start, and
  // it may also outlast the others.
  const auto tag = tags_.find(tie.tag);
  return until != running || tag == tags_.end() || tag->second.running_tasks == 0 ? never : running;
}

TimePoint Neighbours::company_until(const Rules& rules, const Labels& worker) const {
  auto until = never;
  for (const auto& tie : rules.with) until = std::min(until, company_until(rules, tie, worker));
  return until;
}

}  // namespace rota::inline model
