// A shape is the class of all jobs whose requests are equal. Whatever the policy learns about one
// of those jobs holds for the rest, so it is kept here once.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/model/ids.hpp"
#include "core/model/resources.hpp"
#include "core/policy/label_index.hpp"
#include "core/policy/profile.hpp"

namespace rota::policy {

/// Records what earlier searches found for one shape, so that `Matcher` need not repeat them.
/// Each stamp is the value that a counter of `RoomChanges` had at the time, or 0 if nothing is
/// known.
///
/// Only a worker that has opened since can give room to a shape that had none. Time alone cannot,
/// because a booking whose end has come is moved or removed.
struct SearchMemo {
  std::uint64_t no_room_now_at = 0;   ///< At this opening, the shape could not start.
  std::uint64_t no_room_ever_at = 0;  ///< At this opening, it had no slot at any time.
  std::uint64_t scanned_at = 0;       ///< At this opening, the first `scanned` workers were full.
  std::size_t scanned = 0;
  std::uint64_t lasting_room_at = 0;  ///< At this closing, it was sure to get a slot some day.
  std::uint64_t none_sooner_at = 0;   ///< At this opening, no worker had a slot before `soonest`.
  TimePoint soonest{};
  std::uint64_t loosenings_seen = 0;  ///< The stamps above take this many loosenings into account.
};

/// `ShapeTable` owns every shape and keeps it true. `Matcher` writes `memo`, and `Claims` writes
/// the members that last for one pass.
struct Shape {
  Request request;
  bool placeable = false;  ///< Enough open workers could hold the shape if they were idle.
  /// Some workers are failing, and the shape keeps off them. It does so if enough other workers
  /// could hold it, or if no other worker takes tasks at all.
  bool avoids_failing_workers = false;
  std::size_t users = 0;         ///< This counts the calls of `acquire` that await a `release`.
  std::uint64_t serial = 0;      ///< No other shape has had or will have this number.
  std::uint64_t rules_hash = 0;  ///< This is 0 if the request has no placement options.
  /// The request's rules can exclude only a worker whose labels have one of these bits.
  LabelBits excludable = ~LabelBits{};
  /// If `--require` leaves only a few workers, they are all in this list, in the order of joining.
  /// All the shapes with that `--require` share it.
  std::shared_ptr<const std::vector<WorkerId>> shortlist;

  SearchMemo memo;

  std::uint64_t fenced_in_pass = 0;    ///< In this pass, the shape's workers were fenced.
  std::uint64_t withheld_in_pass = 0;  ///< In this pass, the plugin gave `withheld_reason`.
  std::string withheld_reason;
};

}  // namespace rota::policy
