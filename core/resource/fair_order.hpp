// These functions decide in which order elastic children get room. They work on numbers alone.

#pragma once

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
  std::vector<Group> groups;  ///< These are in the child's own order.
  /// Its first task has led the order before, and keeps that place until it is served. Otherwise
  /// small tasks would for ever take the room that is gathering for a large one.
  bool is_senior = false;
};

/// Gives one claimant room for some tasks of one of its groups.
struct Turn {
  std::size_t claimant = 0;
  std::size_t group = 0;
  std::int64_t count = 0;
  bool is_in_share = false;  ///< The claimant is owed this room, and does not borrow it.

  bool operator==(const Turn&) const = default;
};

/// Returns how much the child borrows, as the largest fraction of any resource in `total`, divided
/// by its weight.
double borrowing_of(const Elasticity& terms, const Amounts& held, const Amounts& total);

/// Returns the order in which the claimants' tasks are to get room. Shares come first, and the
/// child with the least of its share leads. Borrowers follow, and the one that borrows least leads.
/// No turn takes a child past its limit. Once `free` is used up, a group gets one more turn of
/// one task, so that the policy can keep room for it. Only the first few of equal borrowing groups
/// do.
std::vector<Turn> fair_order(std::span<const Claimant> claimants, Amounts free,
                             const Amounts& total);

}  // namespace rota::resource
