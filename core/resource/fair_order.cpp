#include "core/resource/fair_order.hpp"

#include <algorithm>
#include <bitset>
#include <set>
#include <tuple>

namespace rota::resource {
namespace {

/// Each turn is a job for the policy, so there must not be many. The next order follows at once.
constexpr std::size_t most_turns = 64;
/// A claimant has at most this many turns for which no room is free.
constexpr std::size_t most_waiting_turns = 16;
/// Of those, it borrows with at most this many for one request. Jobs that differ only in their time
/// limits would otherwise use up all those turns, and hide the smaller jobs behind them.
constexpr int most_equal_waiting_turns = 2;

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

/// Follows one claimant through the order, as if it had got all its turns so far.
class Cursor {
 public:
  explicit Cursor(const Claimant& claimant) : claimant_(claimant), held_(claimant.held) {}

  /// Moves on to a task that is within the limit. Returns false if there is none.
  bool find_task() {
    for (; group_ < claimant_.groups.size() && waiting_turns_.size() < most_waiting_turns;
         skip_group()) {
      if (taken_ >= group().count) continue;
      if (std::ranges::count(waiting_turns_, group().request) >= most_equal_waiting_turns &&
          !is_in_share())
        continue;
      const auto over_limit = kinds_past(claimant_.terms.limit, held_) | (needed() & at_limit_);
      if (over_limit.none()) return true;
      // A later task must not take what this one waits for its own child to free.
      if (group().is_feasible && claimant_.terms.limit.covers(group().size))
        at_limit_ |= over_limit;
    }
    return false;
  }

  bool is_in_share() const {
    return could_be_in_share() && (kinds_past_share(held_) | (needed() & at_share_)).none();
  }

  /// Returns the claimant's place in the order. A smaller one comes first.
  std::tuple<bool, bool, double> place(const Amounts& total) const {
    const bool is_senior = claimant_.is_senior && !has_had_a_turn_;
    if (!is_in_share()) return {true, !is_senior, borrowing_of(claimant_.terms, held_, total)};
    double filled = 0;
    for (const auto kind : amount_kinds) {
      const auto share = claimant_.terms.share.*kind;
      if (share > 0) filled = std::max(filled, fraction(held_.*kind, share));
    }
    return {false, !is_senior, filled};
  }

  /// Counts the present task as served. If it has no room, the rest of its group is skipped.
  void take_turn(bool has_room) {
    if (group().is_feasible) {
      if (could_be_in_share()) at_share_ |= kinds_past_share(held_);
      held_.add(group().size);
      has_had_a_turn_ = true;
    }
    ++taken_;
    if (has_room) return;
    waiting_turns_.push_back(group().request);
    skip_group();
  }

  std::size_t group_index() const { return group_; }
  const Claimant::Group& group() const { return claimant_.groups[group_]; }

 private:
  void skip_group() {
    ++group_;
    taken_ = 0;
  }
  Kinds needed() const {
    return kinds_where([&](auto kind) { return group().size.*kind > 0; });
  }
  Kinds shared() const {
    return kinds_where([&](auto kind) { return claimant_.terms.share.*kind > 0; });
  }
  Kinds kinds_past(const Amounts& bound, const Amounts& held) const {
    return needed() &
           kinds_where([&](auto kind) { return held.*kind + group().size.*kind > bound.*kind; });
  }
  /// A share that names no CPUs or no memory does not bound them, since every task needs some.
  Kinds kinds_past_share(const Amounts& held) const {
    const auto gpus = kinds_where([](auto kind) { return kind == &Amounts::gpus_milli; });
    return kinds_past(claimant_.terms.share, held) & (shared() | gpus);
  }
  /// Says whether the task would be within the share if the child held nothing else.
  bool could_be_in_share() const {
    return (needed() & shared()).any() && kinds_past_share({}).none();
  }

  const Claimant& claimant_;
  Amounts held_;
  std::size_t group_ = 0;
  std::int64_t taken_ = 0;
  std::vector<std::size_t> waiting_turns_;  ///< This has the request of each.
  bool has_had_a_turn_ = false;
  // An earlier task has found too little of these resources left in the share, or below the limit.
  Kinds at_share_;
  Kinds at_limit_;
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

std::vector<Turn> fair_order(std::span<const Claimant> claimants, Amounts free,
                             const Amounts& total) {
  std::vector<Cursor> cursors(claimants.begin(), claimants.end());
  std::set<std::pair<std::tuple<bool, bool, double>, std::size_t>> line;
  const auto join_line = [&](std::size_t nth) {
    if (cursors[nth].find_task()) line.emplace(cursors[nth].place(total), nth);
  };
  for (std::size_t nth = 0; nth < cursors.size(); ++nth) join_line(nth);
  std::vector<Turn> turns;
  while (!line.empty()) {
    const auto nth = line.extract(line.begin()).value().second;
    auto& cursor = cursors[nth];
    const auto& group = cursor.group();
    const Turn turn{nth, cursor.group_index(), 1, cursor.is_in_share()};
    const bool has_room = group.is_feasible && free.covers(group.size) && turns.size() < most_turns;
    if (has_room) free.add(group.size, -1);
    const bool goes_on = !turns.empty() && turns.back().claimant == nth &&
                         turns.back().group == turn.group &&
                         turns.back().is_in_share == turn.is_in_share;
    if (goes_on) {
      ++turns.back().count;
    } else {
      turns.push_back(turn);
    }
    cursor.take_turn(has_room);
    join_line(nth);
  }
  return turns;
}

}  // namespace rota::resource
