// An attempt is one run of a task. This file says how attempts and tasks end. Journals store its
// enums by number, so new values go at the end.
#pragma once

#include <array>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/child.hpp"
#include "core/model/data.hpp"
#include "core/model/ids.hpp"
#include "core/model/job_facts.hpp"
#include "core/model/payload.hpp"
#include "core/model/resources.hpp"

namespace rota::inline model {

enum class State : std::uint8_t { pending, held, running, completed, failed, timeout, cancelled };

inline constexpr std::array all_states{State::pending,   State::held,   State::running,
                                       State::completed, State::failed, State::timeout,
                                       State::cancelled};

constexpr bool has_ended(State state) { return state >= State::completed; }

/// Counts the tasks in each state.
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

/// Returns the state that says most about a job whose tasks are in these states.
constexpr State overall_state(const JobCounts& counts) {
  for (const auto state : {State::running, State::pending, State::held, State::failed,
                           State::timeout, State::cancelled}) {
    if (counts.by_state[raw(state)] > 0) return state;
  }
  return State::completed;
}

/// Sums up when a sweep has run. A time is 0 while there is none.
struct SweepTimes {
  WallTime first_start{};
  WallTime last_end{};
  Duration of_completed{};  ///< The tasks that have completed took this long in all.
  ROTA_FIELDS(first_start, last_end, of_completed)
};

/// Says what a running task uses at present.
struct TaskUse {
  std::int64_t cpus_milli = 0;
  std::int64_t mem_bytes = 0;
  ROTA_FIELDS(cpus_milli, mem_bytes)
};

/// Holds what an attempt has left at the path `$ROTA_RESULT`. Only clients read it as JSON.
struct ResultFile {
  static constexpr std::size_t most_bytes = std::size_t{64} << 10U;
  std::string bytes;
  std::string problem;  ///< If this is not empty, it says why the file was not read.
  ROTA_FIELDS(bytes, problem)
};

/// Says why a task is in its state.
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
  returned,  ///< A child has given this task of a portion back to its parent.
  out_of_disk,
  missing_input,
  missing_output,
  transfer_failed,
  // The remaining reasons are never stored. They hold for a moment, and Rota works them out when
  // somebody asks.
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
  parent,
  preempting,
  not_running,
};

enum class Outcome : std::uint8_t {
  exited,
  signalled,
  launch_failed,
  timeout,
  out_of_memory,
  /// Rota stopped the attempt: it was cancelled or interrupted, or its instance or worker stopped.
  stopped,
  lost,  ///< The attempt was lost with its worker.
  /// The launch never arrived, so the attempt does not count.
  unstarted,
  out_of_disk,
  missing_input,
  missing_output,
  transfer_failed,
};

/// Says why Rota has stopped an attempt so that its task runs again later.
struct Interruption {
  enum class Cause : std::uint8_t {
    none,
    preempted,
    reclaimed,  ///< A child has wanted its share back.
    requeued,   ///< Somebody has run `rota requeue`.
  };
  Cause cause = Cause::none;
  JobId for_job{};  ///< The room was wanted for this job of the same instance, unless this is 0.

  explicit operator bool() const { return cause != Cause::none; }
  ROTA_FIELDS(cause, for_job)
};

/// Sorts the ends of attempts into the kinds that matter to a policy.
enum class Ending : std::uint8_t { completed, failed, timeout, stopped, unstarted };

std::string_view name_of(Interruption::Cause cause);
std::string_view name_of(State state);
std::string_view name_of(Reason reason);
std::string_view name_of(Outcome outcome);

enum class Stream : std::uint8_t { out, err };
using StreamBytes = std::array<std::uint64_t, 2>;

// These exit codes are the ones that shells give.
inline constexpr int cannot_execute = 126;
inline constexpr int not_found = 127;
inline constexpr int signal_exit_base = 128;

/// Says how an attempt has ended. `Time` is the type of one of the two clocks.
template <class Time>
struct BasicResult {
  Outcome outcome = Outcome::exited;
  std::int32_t exit_code = 0;  ///< Signal N gives 128 + N.
  std::string message;
  Time end{};
  StreamBytes printed{};  ///< This includes the output that was not kept.
  /// This is the peak of the largest rank.
  std::int64_t peak_mem_bytes = 0;
  Duration cpu_time{};  ///< This is the sum over all the ranks.
  /// This is the time from the program's start to its end, without Rota's own work. It is 0 if
  /// unknown.
  Duration ran{};
  std::shared_ptr<const Staged> staged;  ///< It is null if the attempt had no sandbox.
  Interruption interruption;
  /// A call has returned or raised this. It is null for any other attempt, and in listings.
  std::shared_ptr<const Payload> value;
  /// It is null if the attempt wrote no such file, and in listings that do not ask for it.
  std::shared_ptr<const ResultFile> file;

  bool succeeded() const { return outcome == Outcome::exited && exit_code == 0; }
  bool has_exit_code() const {
    return outcome < Outcome::lost || (outcome > Outcome::unstarted && ran > Duration{});
  }
  bool was_cut_short() const {
    return outcome >= Outcome::stopped && outcome <= Outcome::unstarted;
  }
  /// Says whether the task itself went wrong, rather than what it ran on.
  bool is_failure() const { return !was_cut_short() && !succeeded(); }
  Ending ending() const {
    if (outcome == Outcome::unstarted) return Ending::unstarted;
    if (outcome == Outcome::timeout) return Ending::timeout;
    if (was_cut_short()) return Ending::stopped;
    return succeeded() ? Ending::completed : Ending::failed;
  }
  Footprint used() const { return {peak_mem_bytes, staged ? staged->peak_disk_bytes : 0}; }
  /// Returns when the attempt's process ended, which freed its CPUs.
  Time vacated() const { return staged ? end - staged->output_time : end; }
  /// Returns the same result with its end on the other clock.
  template <class OtherTime>
  BasicResult<OtherTime> ending_at(OtherTime time) const {
    // The binding stops this from compiling if a new member is left out.
    [[maybe_unused]] const auto& [a, b, c, old_end, d, e, f, g, h, i, j, k] = *this;
    return {a, b, c, time, d, e, f, g, h, i, j, k};
  }

  ROTA_FIELDS(outcome, exit_code, message, end, printed, peak_mem_bytes, cpu_time, ran, staged,
              interruption, value, file)
};
/// The actors pass this on, from the keeper to the queue.
using Result = BasicResult<TimePoint>;
/// The journal stores this, and clients get it.
using RecordedResult = BasicResult<WallTime>;

/// Describes an attempt's share of one worker. A part's rank is its place in `Attempt::parts`.
struct Part {
  WorkerId worker{};
  DeviceIds gpus;
  DeviceIds cores;  ///< It is empty unless the task is pinned.

  bool operator==(const Part&) const = default;
  ROTA_FIELDS(worker, gpus, cores)
};

struct Attempt {
  AttemptId id{};
  TaskId task;
  std::uint32_t number = 1;  ///< A task's attempts count from 1.
  Request request;
  std::vector<Part> parts;
  TimePoint start{};
  bool backfilled = false;
  LeaseKind lease = LeaseKind::none;
  /// The attempt holds room for this child, or runs its command. It is 0 for any other attempt.
  InstanceId child{};
  bool may_run_again = true;  ///< This is false with `--no-requeue`.
  SharedFacts facts;
  std::int32_t priority = 0;

  bool is_lease() const { return lease != LeaseKind::none; }
  bool is_preemptible() const { return facts && facts->preemptible; }
  bool is_led_by_first_node() const { return facts && facts->first_node_leads; }
  const Part* part_on(WorkerId worker) const;
  /// Returns what the attempt holds with one of its parts.
  Slice slice_of(const Part& part) const { return {request.each, part.gpus, part.cores}; }
  /// Adds to an elastic lease, or takes from it when `sign` is -1.
  void change_lease(const Slice& change, std::int64_t sign);

  ROTA_FIELDS(id, task, number, request, parts, start, backfilled, lease, child, may_run_again,
              facts, priority)
};

}  // namespace rota::inline model
