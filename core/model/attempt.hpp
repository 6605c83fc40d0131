// One run of a task, and how runs and tasks end. Journals store these enums by number: append only.
#pragma once

#include <array>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/data.hpp"
#include "core/model/ids.hpp"
#include "core/model/resources.hpp"

namespace rota::inline model {

enum class State : std::uint8_t { pending, held, running, completed, failed, timeout, cancelled };

inline constexpr std::array all_states{State::pending,   State::held,   State::running,
                                       State::completed, State::failed, State::timeout,
                                       State::cancelled};

constexpr bool has_ended(State state) { return state >= State::completed; }

/// Tasks in each state.
template <class Count>
struct BasicCounts {
  std::array<Count, all_states.size()> by_state{};

  Count& operator[](State state) { return by_state[raw(state)]; }
  Count operator[](State state) const { return by_state[raw(state)]; }
  Count unfinished() const { return by_state[0] + by_state[1] + by_state[2]; }
  Count unsuccessful() const { return by_state[4] + by_state[5] + by_state[6]; }
  Count total() const { return unfinished() + (*this)[State::completed] + unsuccessful(); }

  template <class Other>
  void add(const BasicCounts<Other>& other, Count sign = 1) {
    for (const auto state : all_states) (*this)[state] += sign * other[state];
  }

  ROTA_FIELDS(by_state)
};
using JobCounts = BasicCounts<std::int32_t>;
using Counts = BasicCounts<std::int64_t>;

/// Why a task is in its state.
enum class Reason : std::uint8_t {
  none,
  exit_code,
  signal,
  launch_failed,
  time_limit,
  user,
  dependency,
  fail_fast,
  worker_lost,
  interrupted,
  held,
  cancelling,
  out_of_memory,
  damaged,
  returned,  ///< Of a portion: the task is its parent's again.
  out_of_disk,
  missing_input,
  missing_output,
  transfer_failed,
  // These are never stored: they hold for a moment, and are found when somebody asks.
  resources,
  order,
  reservation,
  queue_depth,
  no_worker_fits,
  max_running,
  submit_time,
  recovering,
  stopping,
  policy_busy,
  batch_window,
  children,
  constraint,
};

enum class Outcome : std::uint8_t {
  exited,
  signalled,
  launch_failed,
  timeout,
  out_of_memory,
  stopped,    ///< By Rota: cancelled, or its instance or worker was stopped.
  lost,       ///< With its worker.
  unstarted,  ///< The launch never arrived, so this was no attempt at all.
  out_of_disk,
  missing_input,
  missing_output,
  transfer_failed,
};

std::string_view name_of(State state);
std::string_view name_of(Reason reason);
std::string_view name_of(Outcome outcome);

enum class Stream : std::uint8_t { out, err };
using StreamBytes = std::array<std::uint64_t, 2>;

// As shells give them.
inline constexpr int cannot_execute = 126;
inline constexpr int not_found = 127;
inline constexpr int signal_exit_base = 128;

struct Result {
  Outcome outcome = Outcome::exited;
  std::int32_t exit_code = 0;  ///< 128 + N for signal N.
  std::string message;
  TimePoint end{};
  StreamBytes printed{};            ///< Kept or not.
  std::int64_t peak_mem_bytes = 0;  ///< Of the largest rank.
  Duration cpu_time{};              ///< Of all the ranks.
  Duration ran{};  ///< From the program's start to its end, without Rota's part; 0 if unknown.
  std::shared_ptr<const Staged> staged;  ///< Null without a sandbox.

  bool succeeded() const { return outcome == Outcome::exited && exit_code == 0; }
  bool has_exit_code() const {
    return outcome < Outcome::lost || (outcome > Outcome::unstarted && ran > Duration{});
  }
  bool was_cut_short() const {
    return outcome >= Outcome::stopped && outcome <= Outcome::unstarted;
  }
  /// The task itself went wrong, rather than what it ran on.
  bool is_failure() const { return !was_cut_short() && !succeeded(); }
  Footprint used() const { return {peak_mem_bytes, staged ? staged->peak_disk_bytes : 0}; }
  /// When its process ended, and so its CPUs were free.
  TimePoint vacated() const { return staged ? end - staged->output_time : end; }

  ROTA_FIELDS(outcome, exit_code, message, end, printed, peak_mem_bytes, cpu_time, ran, staged)
};

/// An attempt's share of one worker. Its rank is its place in `Attempt::parts`.
struct Part {
  WorkerId worker{};
  DeviceIds gpus;
  DeviceIds cores;  ///< Empty when not pinned.

  bool operator==(const Part&) const = default;
  ROTA_FIELDS(worker, gpus, cores)
};

struct Attempt {
  AttemptId id{};
  TaskId task;
  std::uint32_t number = 1;  ///< Among its task's attempts.
  Request request;
  std::vector<Part> parts;
  TimePoint start{};
  bool backfilled = false;
  bool elastic = false;  ///< A child's: it goes on without any part but the first.

  const Part* part_on(WorkerId worker) const;

  ROTA_FIELDS(id, task, number, request, parts, start, backfilled, elastic)
};

}  // namespace rota::inline model
