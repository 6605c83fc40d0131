#include "core/worker/session.hpp"

#include <algorithm>

#include "core/model/assert.hpp"

namespace rota::worker {
namespace {

constexpr Duration call_interval = std::chrono::milliseconds{500};

}  // namespace

void Session::open(TimePoint now) {
  ROTA_ASSERT(phase_ != Phase::parting && phase_ != Phase::gone);
  phase_ = Phase::greeting;
  ++number_;
  has_called_ = false;
  sent_ = received_ = {};
  last_call_ = now - call_interval;
}

bool Session::is_call_due(TimePoint now) const { return now >= next_call(); }

TimePoint Session::next_call() const { return last_call_ + call_interval; }

void Session::on_call_sent(TimePoint now) {
  ROTA_ASSERT(phase_ == Phase::greeting || phase_ == Phase::parting);
  has_called_ = true;
  last_call_ = now;
}

bool Session::accept_welcome(const Welcome& welcome, TimePoint now) {
  if (phase_ != Phase::greeting || welcome.session != number_) return false;
  phase_ = Phase::in_session;
  // The instance read its clock between that `Hello` and now. If the reading lies in that span, the
  // two clocks agree as far as anybody can tell. Otherwise the `Welcome` is taken to have come at
  // once, so that no time is reported that lies in the instance's future.
  const bool clocks_agree = welcome.hello_sent <= welcome.now && welcome.now <= now;
  clock_offset_ = clocks_agree ? Duration{} : welcome.now - now;
  return true;
}

Sequence::Arrival Session::accept_orders(const Orders& orders) {
  if (phase_ != Phase::in_session || orders.session != number_) return Sequence::Arrival::repeat;
  return received_.accept(orders.sequence);
}

void Session::stamp(Report& report) {
  ROTA_ASSERT(phase_ == Phase::in_session);
  report.session = number_;
  report.sequence = sent_.take();
}

}  // namespace rota::worker
