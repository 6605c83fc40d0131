#include "core/resource/fair_order.hpp"

#include <algorithm>
#include <bitset>
#include <set>
#include <tuple>

namespace rota::resource {
namespace {

/// Each turn is a job for the policy, so there must not be many. The next order follows at once.
constexpr std::size_t most_turns_with_room = 64;
/// Of a claimant's turns that find no room at all, only this many are listed.
constexpr std::size_t most_waiting_turns = 16;

/// This has a bit for each of the `amount_kinds`.
using Kinds = std::bitset<amount_kinds.size()>;

template <class Test>
Kinds kinds_where(Test test) {
  Kinds kinds;
  for (std::size_t nth = 0; nth < kinds.size(); ++nth) kinds[nth] = test(amount_kinds.at(nth));
  return kinds;
}

double fraction(std::int64_t part, std::int64_t total) {
  return static_cast<double>(part) / static_cast<double>(std::max<std::int64_t>(total, 1));
}

Kinds kinds_in(const Amounts& amounts) {
  return kinds_where([&](auto kind) { return amounts.*kind > 0; });
}

/// Returns the resources of which a task of that size would take its child past the bound.
Kinds kinds_past(const Amounts& bound, const Amounts& held, const Amounts& size) {
  return kinds_in(size) &
         kinds_where([&](auto kind) { return held.*kind + size.*kind > bound.*kind; });
}

/// A share that names no CPUs or no memory does not bound them, since every task needs some.
bool fits_into_share(const Amounts& share, const Amounts& held, const Amounts& size) {
  const auto gpus = kinds_where([](auto kind) { return kind == &Amounts::gpus_milli; });
  return (kinds_in(size) & kinds_in(share)).any() &&
         (kinds_past(share, held, size) & (kinds_in(share) | gpus)).none();
}

bool is_stuck(const Turn& turn) { return turn.kind != Turn::Kind::has_room && !turn.gathering; }

/// Follows one claimant through the order, as if it had got all its turns so far.
class Cursor {
 public:
  explicit Cursor(const Claimant& claimant)
      : claimant_(claimant),
        held_(claimant.held),
        favoured_group_(claimant.is_favoured ? claimant.first_group() : std::nullopt) {}

  /// Moves on to a task that is within the limit. Returns false if there is none. The tasks that
  /// fit into the share come first, with a favoured one that leaves the other shares their room,
  /// and the others are visited in a second round.
  bool find_task() {
    for (;;) {
      if (group_ == claimant_.groups.size()) {
        if (std::exchange(is_borrowing_, true)) return false;
        group_ = 0;
        at_limit_.reset();
      } else if (is_task_due()) {
        return true;
      } else {
        ++group_;
      }
    }
  }

  /// Returns the claimant's place in the order. A smaller one comes first.
  std::tuple<bool, bool, bool, double> place(const Amounts& total) const {
    const bool is_senior = claimant_.is_senior && !has_had_a_turn_;
    double need = is_borrowing_ ? borrowing_of(claimant_.terms, held_, total) : 0;
    for (const auto kind : amount_kinds) {
      const auto share = claimant_.terms.share.*kind;
      if (share > 0 && !is_borrowing_) need = std::max(need, fraction(held_.*kind, share));
    }
    // Such a task could gather only what other children are owed, and gets the room of its own
    // child's tasks anyway, since no smaller one is waiting there.
    const bool follows_shares = is_favoured() && !is_owed() && is_smallest() &&
                                kinds_past(claimant_.within_reach, held_, group().size).any();
    return {is_borrowing_ || follows_shares, !is_favoured(), !is_senior, need};
  }

  Turn turn(std::size_t claimant) const {
    return {.claimant = claimant,
            .group = group_,
            .count = 1,
            .is_in_share = !is_borrowing_ && is_owed(),
            .is_favoured = is_favoured()};
  }

  /// Says whether the claimant has no task that is smaller than the present one, and could take its
  /// place.
  bool is_smallest() const { return !claimant_.has_task_to_pass(group().size); }

  void take_turn(const Turn& turn) {
    ++taken_[group_];
    if (turn.kind != Turn::Kind::waits) {
      held_.add(group().size);
      has_had_a_turn_ = true;
    }
    // Once a request has found neither room nor a worker to gather on, its other tasks will not.
    if (is_stuck(turn)) waiting_requests_.push_back(group().request);
  }
  std::size_t stuck_turns() const { return waiting_requests_.size(); }

  /// Says whether room may gather for the present task. Only one borrower gets that without a
  /// favour.
  bool may_gather(bool& does_a_borrower_gather) const {
    if (is_borrowing_ && !claimant_.can_reach(group())) return false;
    if (is_favoured()) return true;
    return is_smallest() && (!is_borrowing_ || !std::exchange(does_a_borrower_gather, true));
  }

  const Claimant::Group& group() const { return claimant_.groups[group_]; }

 private:
  bool is_favoured() const { return group_ == favoured_group_ && taken_[group_] == 0; }

  bool is_task_due() {
    if (taken_[group_] >= group().count) return false;
    const auto& size = group().size;
    const auto over_limit =
        kinds_past(claimant_.terms.limit, held_, size) | (kinds_in(size) & at_limit_);
    // A later task must not take what this one waits for its own child to free.
    if (group().is_feasible && claimant_.terms.limit.covers(size)) at_limit_ |= over_limit;
    return over_limit.none() && std::ranges::count(waiting_requests_, group().request) == 0 &&
           (is_borrowing_ || is_owed() || (is_favoured() && claimant_.can_reach(group())));
  }

  /// A favoured task is owed its room as soon as its child has less than its share. Were it to wait
  /// until the whole task fits, the child would stay below its share for twice as long.
  bool is_owed() const {
    const auto& share = claimant_.terms.share;
    if (!is_favoured()) return fits_into_share(share, held_, group().size);
    const auto used_up = kinds_where([&](auto kind) { return held_.*kind >= share.*kind; });
    return claimant_.could_be_in_share(group()) &&
           (used_up & kinds_in(share) & kinds_in(group().size)).none();
  }

  const Claimant& claimant_;
  Amounts held_;
  std::optional<std::size_t> favoured_group_;
  std::size_t group_ = 0;
  bool is_borrowing_ = false;
  std::vector<std::int64_t> taken_ = std::vector<std::int64_t>(claimant_.groups.size());
  std::vector<std::size_t> waiting_requests_;
  bool has_had_a_turn_ = false;
  Kinds at_limit_;  ///< An earlier task has found too little of these resources below the limit.
};

}  // namespace

double borrowing_of(const Elasticity& terms, const Amounts& held, const Amounts& total) {
  double largest = 0;
  for (const auto kind : amount_kinds) {
    // Memory that no share names comes with the CPUs, and is not borrowed while those are not.
    const bool is_part_of_share = kind == &Amounts::mem_bytes && terms.share.mem_bytes == 0 &&
                                  held.cpus_milli <= terms.share.cpus_milli;
    if (!is_part_of_share)
      largest = std::max(largest, fraction(held.*kind - terms.share.*kind, total.*kind));
  }
  return largest / fraction(terms.weight_milli, whole);
}

std::optional<std::size_t> Claimant::first_group() const {
  const auto first = std::ranges::find_if(groups, [&](const Group& group) {
    return group.is_feasible && terms.limit.covers(group.size);
  });
  if (first == groups.end()) return std::nullopt;
  return static_cast<std::size_t>(first - groups.begin());
}

bool Claimant::has_task_to_pass(const Amounts& size) const {
  return std::ranges::any_of(groups, [&](const Group& other) {
    return other.is_feasible && other.size != size && size.covers(other.size) &&
           kinds_in(other.size) == kinds_in(size);
  });
}

bool Claimant::can_reach(const Group& group) const {
  return kinds_past(within_reach, {}, group.size).none();
}

bool Claimant::could_be_in_share(const Group& group) const {
  return fits_into_share(terms.share, {}, group.size);
}

std::vector<Turn> fair_order(std::span<const Claimant> claimants, const FreeRoom& room,
                             const Amounts& total) {
  std::vector<Cursor> cursors(claimants.begin(), claimants.end());
  std::set<std::pair<std::tuple<bool, bool, bool, double>, std::size_t>> line;
  const auto join_line = [&](std::size_t nth) {
    if (cursors[nth].find_task()) line.emplace(cursors[nth].place(total), nth);
  };
  for (std::size_t nth = 0; nth < cursors.size(); ++nth) join_line(nth);
  std::vector<Turn> turns;
  std::size_t turns_with_room = 0;
  bool does_a_borrower_gather = false;
  while (!line.empty()) {
    const auto nth = line.extract(line.begin()).value().second;
    auto& cursor = cursors[nth];
    auto turn = cursor.turn(nth);
    const bool may_have_room = cursor.group().is_feasible && turns_with_room < most_turns_with_room;
    if (!may_have_room || !room.take(turn)) {
      const bool gathers = may_have_room && cursor.may_gather(does_a_borrower_gather);
      turn.kind = gathers ? Turn::Kind::gathers : Turn::Kind::waits;
      if (gathers) turn.gathering = room.gather(turn);
    }
    cursor.take_turn(turn);
    if (!turns.empty()) turn.count = turns.back().count;
    if (!turns.empty() && turns.back() == turn) {
      ++turns.back().count;
    } else if (turn.kind != Turn::Kind::waits || cursor.stuck_turns() <= most_waiting_turns) {
      turns.emplace_back(turn).count = 1;
      if (!is_stuck(turn)) ++turns_with_room;
    }
    join_line(nth);
  }
  return turns;
}

}  // namespace rota::resource
