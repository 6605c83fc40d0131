// These types say where Rota's own time goes. An instance stores the arrays, so new values go at
// the end of each enum.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <numeric>
#include <string_view>

#include "core/model/fields.hpp"
#include "core/model/ids.hpp"

namespace rota::inline model {

enum class Term : std::uint8_t { queue, schedule, execution, framework };

/// Names the kinds of work, each of which belongs to one `Term`.
enum class Work : std::uint8_t {
  submit,
  bookkeeping,
  policy,
  match,
  dispatch,
  launch,
  reap,
  staging,
  codec,
  transport,
  control,
};

/// Names the units that do one thing at a time. The time that such a unit spends on each task
/// bounds the rate of tasks.
enum class SerialUnit : std::uint8_t {
  other,
  queue,
  journal,
  policy,
  resource,
  hub,  ///< This is the thread that serves the instance's sockets.
  /// This is a keeper, between the end of one task and the start of the next.
  slot,
};

inline constexpr std::array all_terms{Term::queue, Term::schedule, Term::execution,
                                      Term::framework};
inline constexpr std::array all_work{Work::submit,   Work::bookkeeping, Work::policy, Work::match,
                                     Work::dispatch, Work::launch,      Work::reap,   Work::staging,
                                     Work::codec,    Work::transport,   Work::control};
/// An instance has only one of each of these units.
inline constexpr std::array actor_units{SerialUnit::queue, SerialUnit::journal, SerialUnit::policy,
                                        SerialUnit::resource, SerialUnit::hub};
inline constexpr std::size_t unit_count = raw(SerialUnit::slot) + 1;

constexpr Term term_of(Work work) {
  if (work <= Work::bookkeeping) return Term::queue;
  if (work <= Work::match) return Term::schedule;
  return work <= Work::staging ? Term::execution : Term::framework;
}

constexpr const char* name_of(Term term) {
  return std::array{"queue", "schedule", "execution", "framework"}[raw(term)];
}

constexpr const char* name_of(Work work) {
  return std::array{"submit", "bookkeeping", "policy", "match",     "dispatch", "launch",
                    "reap",   "staging",     "codec",  "transport", "control"}[raw(work)];
}

constexpr const char* name_of(SerialUnit unit) {
  return std::array{"other", "queue", "journal", "policy", "resource", "hub", "slot"}[raw(unit)];
}

template <std::size_t size>
using Sums = std::array<std::int64_t, size>;

template <std::size_t size>
void add_sums(Sums<size>& to, const Sums<size>& from, std::int64_t sign = 1) {
  for (std::size_t nth = 0; nth < size; ++nth) to[nth] += sign * from[nth];
}

struct Costs {
  Sums<all_work.size()> busy_ns{};  ///< This is elapsed time, so it includes waits for the disk.
  Sums<all_terms.size()> cpu_ns{};
  /// This is the same time as `busy_ns`, divided by the unit that spent it.
  Sums<unit_count> unit_ns{};

  void add(const Costs& other, std::int64_t sign = 1) {
    add_sums(busy_ns, other.busy_ns, sign);
    add_sums(cpu_ns, other.cpu_ns, sign);
    add_sums(unit_ns, other.unit_ns, sign);
  }

  static double seconds(std::int64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1e9; }
  double busy_s(Work work) const { return seconds(busy_ns[raw(work)]); }
  double busy_s(Term term) const {
    std::int64_t sum = 0;
    for (const auto work : all_work) sum += term_of(work) == term ? busy_ns[raw(work)] : 0;
    return seconds(sum);
  }
  double busy_s(SerialUnit unit) const { return seconds(unit_ns[raw(unit)]); }
  double busy_s() const {
    return seconds(std::accumulate(busy_ns.begin(), busy_ns.end(), std::int64_t{}));
  }
  double cpu_s(Term term) const { return seconds(cpu_ns[raw(term)]); }
  double cpu_s() const {
    return seconds(std::accumulate(cpu_ns.begin(), cpu_ns.end(), std::int64_t{}));
  }

  ROTA_FIELDS(busy_ns, cpu_ns, unit_ns)
};

}  // namespace rota::inline model
