#pragma once

#include <compare>
#include <cstdint>
#include <type_traits>

#include "core/model/fields.hpp"

namespace rota::inline model {

/// Counts from 1 and is never reused.
enum class JobId : std::uint64_t {};
/// Drawn at random by each worker process, so a restarted worker is a new worker.
enum class WorkerId : std::uint64_t {};
/// The workers of one process, which are many only under `--emulate`, differ in these low bits.
inline constexpr unsigned sibling_bits = 20;
/// The epoch in the high bits and a counter in the low ones: unique over all restarts.
enum class AttemptId : std::uint64_t {};

/// A task's place in its job, from 0. Users see its index instead: see `Indices`.
using Position = std::uint32_t;

template <class Enum>
constexpr auto raw(Enum value) {
  return static_cast<std::underlying_type_t<Enum>>(value);
}

/// What a worker's id has in common with those of the others in its process.
constexpr std::uint64_t family_of(WorkerId worker) { return raw(worker) >> sibling_bits; }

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
