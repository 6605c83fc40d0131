#include "core/resource/tenancy.hpp"

#include <algorithm>

namespace rota::resource {

void Tenancy::on_need(InstanceId child, LeaseNeed&& need) {
  const auto confirmed = need.terms_seen;
  if (leases_.on_need(child, std::move(need))) terms_.on_confirmed(child, confirmed);
}

void Tenancy::on_terms(LeaseTerms&& terms, TimePoint now) {
  const auto wait_before = slices_.terms().wait;
  if (!slices_.on_terms(std::move(terms), now)) needs_.repeat();
  if (slices_.terms().wait != wait_before) news_.parent_wait_changed(slices_.terms().wait);
}

void Tenancy::on_report(WorkerId worker, const Report& report, TimePoint now) {
  for (const auto& [lease, slice] : report.given_back)
    leases_.on_given_back(worker, lease, slice, now);
  if (report.granted && workers_.site().is_elastic())
    borrower_.on_granted(worker, *report.granted, now);
  if (report.costs) news_.count_costs(*report.costs);
}

TimePoint Tenancy::advance(TimePoint now, Outbox& out) {
  const auto& site = workers_.site();
  const auto changed = leases_.advance(now);
  Lender::FromAbove above{borrower_.is_yielding(), evictor_.clear_reclaimed_room(now)};
  auto wake = missing_parts_.drop_lapsed(now);
  wake = std::min(wake, lender_.advance(above, now));
  const auto waiting = needs_.waiting();
  if (site.is_elastic()) {
    wake = std::min(wake, borrower_.give_back(waiting, now));
    // The children's requests decide whether this instance yields, and they must then yield too.
    if (std::exchange(above.must_yield, borrower_.is_yielding()) != borrower_.is_yielding())
      lender_.advance(above, now);
  }
  wake = std::min(wake, terms_.send(changed, now, out));
  if (!site.is_child()) return wake;
  if (!slices_.is_settled()) slices_.settle(now);
  return std::min({wake, slices_.call_unheard(now, out), needs_.send(waiting, now, out)});
}

}  // namespace rota::resource
