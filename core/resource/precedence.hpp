#pragma once

#include <optional>
#include <vector>

#include "core/resource/favour.hpp"
#include "core/resource/lease_offers.hpp"
#include "core/resource/room_plan.hpp"
#include "core/resource/waiting_line.hpp"

namespace rota::resource {

/// Remembers, from one round of `fair_order` to the next, which children go ahead so that their
/// large tasks do not starve: the senior ones, and those with a favoured task.
/// Invariant: a child keeps its precedence until it gets room by it, or no longer waits.
class Precedence {
 public:
  /// Marks the claimants that have precedence, and ends the favours that are of no more use.
  void apply(WaitingLine& line, TimePoint now);
  /// Favours tasks that smaller ones have passed in that order. Returns whether there is a new one.
  bool choose_favoured(const WaitingLine& line, const std::vector<Turn>& turns, TimePoint now);
  /// Takes in the order that counts. The open workers have `all_cpus`, in thousandths.
  void on_order(const WaitingLine& line, const std::vector<Turn>& turns, const RoomPlan& plan,
                std::int64_t all_cpus, TimePoint now);
  void on_granted(const LeaseOffers::Wish& wish, TimePoint now);

 private:
  std::optional<InstanceId> first_owed_;
  std::optional<InstanceId> first_borrower_;
  // A task that is too large for its child's share can only borrow, and may take long to get room.
  // It must not keep the other tasks from being favoured meanwhile.
  Favour for_a_share_;
  Favour for_a_loan_;
};

}  // namespace rota::resource
