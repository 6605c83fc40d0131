#pragma once

#include <compare>
#include <cstdint>
#include <type_traits>

#include "core/model/fields.hpp"

namespace rota::inline model {

/// A job's id counts from 1, and is never reused.
enum class JobId : std::uint64_t {};
/// Each worker process draws its id at random, so a restarted worker is a new worker.
enum class WorkerId : std::uint64_t {};
/// One process runs a worker and its slices, or many under `--emulate`. Their ids differ only in
/// these low bits.
inline constexpr unsigned sibling_bits = 20;
/// An attempt's id has the epoch in its high bits and a counter in its low ones, so it is unique
/// over all restarts.
enum class AttemptId : std::uint64_t {};

/// A position is a task's place in its job, from 0. Users see the task's index instead: see
/// `Indices`.
using Position = std::uint32_t;

template <class Enum>
constexpr auto raw(Enum value) {
  return static_cast<std::underlying_type_t<Enum>>(value);
}

/// Returns the part of a worker's id that it shares with the other workers of its process.
constexpr std::uint64_t process_of(WorkerId worker) { return raw(worker) >> sibling_bits; }

constexpr AttemptId attempt_id(std::uint64_t epoch, std::uint64_t counter) {
  constexpr unsigned counter_bits = 40;
  return AttemptId{(epoch << counter_bits) | counter};
}

struct TaskId {
  JobId job{};
  Position position = 0;

  auto operator<=>(const TaskId&) const = default;
  ROTA_FIELDS(job, position)
};

}  // namespace rota::inline model
