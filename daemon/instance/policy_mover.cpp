#include "daemon/instance/policy_mover.hpp"

#include <algorithm>

#include "core/resource/allocator.hpp"
#include "os/system.hpp"

namespace rota::daemon {

namespace {

/// This resource actor lists what the workers hold as it is destroyed. An earlier list would be
/// incomplete, because the actor launches tasks until its epoch has ended.
class HandingOver : public resource::Allocator {
 public:
  HandingOver(const resource::PolicyPlace& place, resource::Holdings& to)
      : Allocator(usual_most_unrecorded, place), to_(to) {}
  ~HandingOver() override { to_ = holdings(); }

 private:
  resource::Holdings& to_;
};

}  // namespace

std::unique_ptr<Machine> PolicyMover::make_allocator() {
  if (!place_.wants_a_worker) return std::make_unique<resource::Allocator>();
  return std::make_unique<HandingOver>(place_, last_holdings_);
}

void PolicyMover::on_epoch_ended(const std::optional<PolicyMove>& asked, TimePoint now) {
  constexpr Duration shortest_pause = std::chrono::seconds{1};
  constexpr Duration longest_pause = std::chrono::hours{1};
  constexpr Duration long_stay = std::chrono::minutes{5};
  const auto move = asked.value_or(PolicyMove{});
  place_.holdings_before = asked ? std::move(last_holdings_) : resource::Holdings{};
  last_holdings_.clear();
  std::erase_if(place_.not_before, [&](const auto& entry) { return now >= entry.second; });
  if (is_on_a_worker()) {
    if (now > arrived_at_ + long_stay) pause_ = {};
    if (move.has_failed) pause_ = std::clamp(2 * pause_, shortest_pause, longest_pause);
    place_.stays_until = move.has_failed ? now + pause_ : now;
    // The other workers get their turns first.
    place_.not_before[worker_name_] = now + (move.has_failed ? 8 * pause_ : shortest_pause);
  }
  place_.slice = move.to;
  place_.address = WorkerId{os::random_id()};
  worker_name_ = move.worker_name;
  arrived_at_ = now;
}

}  // namespace rota::daemon
