#include "core/worker/session.hpp"

#include <algorithm>

#include "core/model/assert.hpp"

namespace rota::worker {
namespace {

constexpr Duration hello_interval = std::chrono::milliseconds{500};

}  // namespace

void Session::open(TimePoint now) {
  ROTA_ASSERT(phase_ != Phase::gone);
  phase_ = Phase::greeting;
  ++number_;
  sent_ = received_ = {};
  opened_at_ = now;
  last_hello_ = now - hello_interval;
}

bool Session::is_hello_due(TimePoint now) const { return now >= next_hello() || now < last_hello_; }

TimePoint Session::next_hello() const { return last_hello_ + hello_interval; }

void Session::on_hello_sent(TimePoint now) {
  ROTA_ASSERT(phase_ == Phase::greeting);
  last_hello_ = now;
}

bool Session::accept_welcome(const Welcome& welcome, TimePoint now) {
  if (phase_ != Phase::greeting || welcome.session != number_) return false;
  phase_ = Phase::in_session;
  // The instance read its clock between the first `Hello` and now. If its reading lies outside that
  // span, the two clocks differ by at least that much.
  clock_offset_ = welcome.now - std::clamp(welcome.now, std::min(opened_at_, now), now);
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
