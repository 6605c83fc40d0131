// These functions decide in which order elastic children get room. They work on numbers alone.

#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "core/messages/leasing.hpp"

namespace rota::resource {

/// Describes an elastic child that wants room.
struct Claimant {
  struct Group {
    Amounts size;  ///< One task takes this much.
    std::int64_t count = 0;
    bool is_feasible = true;  ///< Some workers could hold such a task if they were idle.
    std::size_t request = 0;  ///< Groups that ask for equal leases have the same number.
  };

  Elasticity terms;
  Amounts held;
  Amounts within_reach = Elasticity{}.limit;  ///< Other children's shares leave it this much.
  std::vector<Group> groups;                  ///< These are in the child's own order.
  /// It has led the order before, and keeps that place until it is served. Otherwise another
  /// child's small tasks could for ever take the room that is gathering for its large one.
  bool is_senior = false;
  /// Room gathers for its first task, although it has smaller tasks that could use that room.
  bool is_favoured = false;

  /// Returns the group of its first task that is feasible and within its limit.
  std::optional<std::size_t> first_group() const;
  /// Says whether it has a smaller task of the same kind, which could take the room that is too
  /// little for a task of that size.
  bool has_task_to_pass(const Amounts& size) const;
  /// Says whether such a task could run without taking from another child's share.
  bool can_reach(const Group& group) const;
  /// Says whether such a task would be within the share if the child held nothing else.
  bool could_be_in_share(const Group& group) const;
};

/// Gives one claimant's place in the order for some tasks of one of its groups.
struct Turn {
  enum class Kind : std::uint8_t {
    has_room,
    gathers,  ///< No room is free for the task, and later turns must leave it the room that frees.
    waits,    ///< No room is free for the task, and it holds up no other.
  };
  std::size_t claimant = 0;
  std::size_t group = 0;
  std::int64_t count = 0;
  bool is_in_share = false;  ///< The claimant is owed this room, and does not borrow it.
  Kind kind = Kind::has_room;
  bool is_favoured = false;
  std::optional<std::size_t> gathering;  ///< This is what `FreeRoom::gather` has returned.

  bool operator==(const Turn&) const = default;
};

/// Lets `fair_order` use up the free room. Each function is for one task of that turn.
struct FreeRoom {
  std::function<bool(const Turn&)> take;
  /// This returns nothing if no free room is of use to the task.
  std::function<std::optional<std::size_t>(const Turn&)> gather;
};

/// Returns how much the child borrows, as the largest fraction of any resource in `total`, divided
/// by its weight.
double borrowing_of(const Elasticity& terms, const Amounts& held, const Amounts& total);

/// Returns the order in which the claimants' tasks are to get room. Shares come first, and the
/// child with the least of its share leads. Borrowers follow, and the one that borrows least leads.
/// No turn takes a child past its limit.
///
/// A task that finds no room lets its child's smaller tasks pass, so that neither a share nor the
/// room stays unused. Room gathers only for a favoured task, for the smallest tasks of a child that
/// is owed them, and for those of the first borrower.
std::vector<Turn> fair_order(std::span<const Claimant> claimants, const FreeRoom& room,
                             const Amounts& total);

}  // namespace rota::resource
