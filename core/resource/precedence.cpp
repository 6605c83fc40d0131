#include "core/resource/precedence.hpp"

#include <algorithm>

namespace rota::resource {
namespace {

/// Returns the group of the claimant's first task, unless room could never gather for that.
std::optional<std::size_t> group_to_favour(const Claimant& claimant) {
  const auto first = claimant.first_group();
  if (!first) return std::nullopt;
  const auto& group = claimant.groups[*first];
  return claimant.could_be_in_share(group) || claimant.can_reach(group) ? first : std::nullopt;
}

/// Says whether any child's smaller task could take the room that the turn's task needs.
bool is_passed(const WaitingLine& line, const Turn& turn) {
  const auto& size = line.claimants[turn.claimant].groups[turn.group].size;
  return std::ranges::any_of(line.claimants, [&](const Claimant& claimant) {
    return std::ranges::any_of(claimant.groups, [&](const Claimant::Group& other) {
      return other.is_feasible && !other.size.covers(size);
    });
  });
}

}  // namespace

void Precedence::apply(WaitingLine& line, TimePoint now) {
  for (const auto& senior : {first_owed_, first_borrower_}) {
    if (const auto place = senior ? line.place_of(*senior) : std::nullopt)
      line.claimants[*place].is_senior = true;
  }
  for (auto* favour : {&for_a_share_, &for_a_loan_}) {
    const auto& task = favour->task();
    const auto place = task ? line.place_of(task->child) : std::nullopt;
    const auto group = place ? group_to_favour(line.claimants[*place]) : std::nullopt;
    if (task && place && group && line.requests[*place][*group] == task->request) {
      line.claimants[*place].is_favoured = true;
    } else {
      favour->end(now);
    }
  }
}

bool Precedence::choose_favoured(const WaitingLine& line, const std::vector<Turn>& turns,
                                 TimePoint now) {
  bool has_chosen = false;
  for (auto* favour : {&for_a_share_, &for_a_loan_}) {
    std::vector<Favour::Task> passed;
    for (const auto& turn : turns) {
      const auto& claimant = line.claimants[turn.claimant];
      if (turn.kind == Turn::Kind::waits && !claimant.is_favoured &&
          turn.group == group_to_favour(claimant) &&
          claimant.could_be_in_share(claimant.groups[turn.group]) == (favour == &for_a_share_) &&
          is_passed(line, turn))
        passed.push_back({line.child_of(turn), line.request_of(turn)});
    }
    std::ranges::sort(passed, {}, &Favour::Task::child);
    if (favour->choose(passed, now)) has_chosen = true;
  }
  return has_chosen;
}

void Precedence::on_order(const WaitingLine& line, const std::vector<Turn>& turns,
                          const RoomPlan& plan, std::int64_t all_cpus, TimePoint now) {
  first_owed_ = first_borrower_ = std::nullopt;
  for (const auto& turn : turns) {
    auto& senior = turn.is_in_share ? first_owed_ : first_borrower_;
    if (!senior && turn.kind != Turn::Kind::waits && !turn.is_favoured)
      senior = line.child_of(turn);
  }
  for (auto* favour : {&for_a_share_, &for_a_loan_}) {
    const auto& task = favour->task();
    std::int64_t idle = 0;
    for (const auto& turn : turns) {
      if (task && turn.is_favoured && turn.gathering && line.child_of(turn) == task->child)
        idle = plan.idle_cpus_of(*turn.gathering);
    }
    favour->set_idle_part(idle > 0 ? static_cast<double>(idle) / static_cast<double>(all_cpus) : 0,
                          now);
  }
}

void Precedence::on_granted(const LeaseOffers::Wish& wish, TimePoint now) {
  for (auto* favour : {&for_a_share_, &for_a_loan_}) {
    const auto& task = favour->task();
    if (wish.is_favoured && task && task->child == wish.child) favour->end(now);
  }
  if (auto& senior = wish.is_in_share ? first_owed_ : first_borrower_; senior == wish.child)
    senior.reset();
}

}  // namespace rota::resource
