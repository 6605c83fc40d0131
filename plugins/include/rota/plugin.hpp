// This is the interface between Rota and a scheduling policy.
//
// A plugin is a shared object with one `ROTA_PLUGIN`. Rota calls it for a *pass* whenever something
// has changed. In a pass it walks the waiting jobs, asks where they would fit, and starts them or
// reserves a slot for them. It only proposes: whatever it does, no worker is overcommitted.
//
// Plugins are compatible at the source level. Rebuild one when `api_version` changes.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace rota::plugin {

inline constexpr std::uint32_t api_version = 2;

using Duration = std::chrono::microseconds;
/// Times come from a steady clock, which agrees with the wall clock when the scheduler starts and
/// never goes back.
using Time = std::chrono::sys_time<Duration>;

/// This is the limit of a job that has none.
inline constexpr Duration no_limit = Duration::max();
/// This is the value of a depth that is set to `all`.
inline constexpr std::int64_t all = std::numeric_limits<std::int64_t>::max();

/// A `Job*` stands for a waiting job, or for the next task of an array. It is valid until its pass
/// ends.
struct Job;
/// A `Worker` is a worker's id, which stays the same from pass to pass.
enum class Worker : std::uint64_t {};

/// These are the counts of `--resource`, sorted by name. Like every span in this interface, they
/// are valid until the pass ends.
using Counts = std::span<const std::pair<std::string, std::int64_t>>;

/// `Pass::describe` gives this for a job. Jobs have one *shape* if their sizes, limits and Place
/// options are equal, so that each fits wherever the others do.
struct JobInfo {
  std::uint64_t id = 0;
  std::int32_t priority = 0;
  Time submitted{};
  Duration limit = no_limit;  ///< A task can hold its resources this long, with its grace.
  std::uint32_t nodes = 1;
  // A task takes these amounts on each of its nodes.
  std::int64_t cpus_milli = 0;
  std::int64_t mem_bytes = 0;
  std::int64_t gpus_milli = 0;
  std::int64_t disk_bytes = 0;
  Counts counts = {};

  Duration grace{};
  std::int64_t tasks = 1;        ///< So many of its tasks wait.
  std::uint64_t shape = 0;       ///< Jobs of one shape have the same number.
  std::uint64_t rules = 0;       ///< This is a hash of its placement options, or 0 if it has none.
  bool has_preferences = false;  ///< It has `--prefer`.
  bool has_tag_rules =
      false;  ///< It has `--with` or `--apart`, so any start can change where it fits.
  bool has_inputs = false;   ///< It has `--stage-in`, so it prefers a worker that has its inputs.
  bool has_company = false;  ///< Some job must be `--with` one of its tags.
};

struct Amounts {
  std::int64_t cpus_milli = 0;
  std::int64_t mem_bytes = 0;
  std::int64_t gpus_milli = 0;
  std::int64_t disk_bytes = 0;
  Counts counts = {};
};

struct WorkerInfo {
  Worker id{};
  /// Within one pass, workers with equal capacities and taints have the same number.
  std::uint64_t kind = 0;
  Amounts capacity;
  Amounts free;                                   ///< This is free now, but may be reserved.
  std::span<const std::int64_t> gpus_used_milli;  ///< This has the use of each device.
};

/// A slot is a start time, with a worker for each of a job's nodes.
struct Slot {
  Time start{};
  std::vector<Worker> workers;
};

/// This names further jobs at which `Pass::next_to_fit` stops.
struct Also {
  bool with_slot = false;     ///< It stops at jobs for which `earliest` gives a slot.
  bool without_slot = false;  ///< It stops at jobs for which `earliest` gives none.
};

/// `Pass::candidates` gives this.
struct Candidates {
  std::vector<Job*> jobs;       ///< Each is the first of its shape. They are in no special order.
  std::vector<Worker> workers;  ///< The jobs have room on no other workers than these.
  bool has_more = false;        ///< Further jobs may have room.
};

/// A ranking says how `lowest_scores` compares the waiting jobs.
struct Ranking {
  /// Returns the part of a job's score that its request decides. Rota remembers the answers, so a
  /// policy must always give the same.
  std::function<double(const JobInfo& job)> weight;
  /// This is asked about many jobs at once, which are equal but for their limits, memory, disk and
  /// submission. `least` has the least of each of those, `most` the most memory and disk, and
  /// `weight` their least weight. It must return no more than the lowest score among such jobs, or
  /// nothing to leave them all out. If it is asked about one job, it gets that job's own values.
  std::function<std::optional<double>(const JobInfo& least, const Amounts& most, double weight)>
      score;
};

/// A policy sees the jobs and the workers, and acts on them, through this interface. Every function
/// throws if it is given a null `Job*`.
class Pass {
 public:
  Pass() = default;
  Pass(const Pass&) = delete;
  Pass& operator=(const Pass&) = delete;
  virtual ~Pass() = default;

  virtual Time now() const = 0;
  /// Returns whether any resources or any reservation were freed since the last pass.
  virtual bool freed() const = 0;

  // These walk the waiting jobs.

  /// For the rest of this pass, the walk ends after this many of the jobs that still wait.
  /// `rota why` gives the jobs behind them the reason `queue-depth`.
  virtual void limit_depth(std::int64_t depth) = 0;
  /// `first` and `next` give the jobs in order of priority, then submission, and null at the end.
  /// Jobs that are held, await a dependency, or fit no present worker are left out.
  virtual Job* first() = 0;
  virtual Job* next(Job* job) = 0;
  /// Works like `next`, but passes over every job that neither fits now nor holds a reservation,
  /// unless `also` names it. Its cost follows the number of different requests, not the number of
  /// jobs.
  virtual Job* next_to_fit(Job* job, Also also) = 0;
  /// Returns the first job of a lower priority, or null.
  virtual Job* next_priority(Job* job) = 0;
  /// Returns the first job of each shape, in no special order. That costs a step for each shape,
  /// which `candidates` and `lowest_scores` spare.
  virtual std::vector<Job*> fronts() = 0;
  /// Returns the next job of the same shape, or null.
  virtual Job* next_alike(Job* job) = 0;
  /// Returns the jobs that have begun to wait since the last call, whatever the depth. The first
  /// call returns all that wait.
  virtual std::vector<Job*> arrivals() = 0;
  /// Returns false once the job's last task has started.
  virtual bool is_waiting(Job* job) const = 0;
  virtual JobInfo describe(Job* job) const = 0;

  // These describe the workers. A function that is given an unknown `Worker` throws.

  /// Returns the workers that take tasks, in the order in which they joined.
  virtual std::vector<WorkerInfo> workers() const = 0;
  virtual WorkerInfo describe(Worker worker) const = 0;
  /// Returns the label's value, or an empty text. Every worker has a label called "name".
  virtual std::string_view label(Worker worker, const std::string& name) const = 0;
  /// If `--require` leaves the job only a few workers, returns a list that has them all.
  virtual std::optional<std::vector<Worker>> shortlist(Job* job) const = 0;
  /// Returns the workers that meet any of the job's `--prefer` options.
  virtual std::vector<Worker> favourites(Job* job) const = 0;
  /// Returns how many of the job's `--prefer` options the worker meets.
  virtual int preference(Job* job, Worker worker) const = 0;

  // These search for room. They take every running job to its limit, and respect every constraint
  // and every reservation, even the job's own. The job's preferences, and then `placement`, pick
  // among the workers that fit.

  /// Returns whether `fit_now` would give a slot, at a far lower cost.
  virtual bool has_room(Job* job) = 0;
  /// Returns whether one of the job's nodes could start on the worker now.
  virtual bool has_room(Job* job, Worker worker) const = 0;
  /// Returns a slot that starts now, if there is one.
  virtual std::optional<Slot> fit_now(Job* job) = 0;
  /// Returns such a slot only if its worker has some of the task's inputs.
  virtual std::optional<Slot> fit_near_inputs(Job* job) = 0;
  /// Returns such a slot on workers that pass the test.
  virtual std::optional<Slot> fit_now_among(Job* job,
                                            const std::function<bool(Worker)>& is_wanted) = 0;
  /// Returns the earliest slot, or nothing if jobs without a limit are in the way for ever.
  virtual std::optional<Slot> earliest(Job* job) = 0;
  /// Returns whether `earliest` would give nothing, at a far lower cost.
  virtual bool has_no_slot(Job* job) = 0;

  // These start tasks and keep room for them.

  /// Starts the job's next task now, on the slot's workers, and ends its reservation. Returns
  /// false, and changes nothing, if the resources are not really free. That can happen to a slot
  /// that Rota gave; any other such proposal is counted as impossible.
  virtual bool start(Job* job, const Slot& slot) = 0;
  /// Does the same for a job of one node. A fraction of a GPU goes on the device `gpu`, or else on
  /// the fullest that has room. It is moved to another device if that spares a reservation.
  virtual bool start_on(Job* job, Worker worker, std::optional<std::uint32_t> gpu) = 0;

  /// Returns the reservation of the job's next task. A reservation lasts from pass to pass. Rota
  /// drops it when a job enters the order ahead of it, a worker goes, or a running job overruns.
  virtual std::optional<Slot> reservation(Job* job) const = 0;
  /// Keeps the slot for the job's next task, in place of any that it had. Returns false, and counts
  /// the call as impossible, if the slot's workers could never hold the job.
  virtual bool reserve(Job* job, const Slot& slot) = 0;
  /// Gives up the reservations of all the job's tasks.
  virtual void release(Job* job) = 0;
  /// Returns the jobs that hold a reservation, in order.
  virtual std::vector<Job*> reserved() = 0;

  /// For the rest of this pass, protects what `job` needs on the workers closest to fitting it. A
  /// job without a limit starts there only if it leaves that much free of each resource it takes.
  virtual void claim(Job* job) = 0;
  /// For the rest of this pass, keeps every job off all the workers that `job` could use.
  /// Returns whether any worker is left.
  virtual bool fence(Job* job) = 0;
  /// Gives the reason why the jobs of this shape wait although they fit. Until the next pass,
  /// `rota why` prints it after the words "it fits now, but".
  virtual void withhold(Job* job, std::string why) = 0;

  /// Says that this policy always starts the first job as soon as it fits. Rota may then queue the
  /// first few tasks on busy workers, which makes short tasks much faster. With `strict_order`, it
  /// does so only where no task could start before one that is ahead of it. This lasts for one
  /// pass.
  virtual void allow_successors(bool strict_order) = 0;
  /// Asks for another pass at that time, even if nothing changes. If that time has come, another
  /// pass follows at once, but only if this pass has started a task.
  virtual void request_pass(Time time) = 0;

  // New functions go at the end, so that plugins which were built without them keep working.

  /// Gives up the reservation of the job's next task alone. `start` or `reserve` must follow.
  virtual void release_next(Job* job) = 0;
  /// Applies the backfill rule to each further task of an array whose next task holds a
  /// reservation, as if it were a job of its own. A task that lacks a reservation gets one while
  /// fewer than `most` of these tasks hold one. Returns how many of them do.
  virtual std::int64_t plan_later_tasks(Job* job, std::int64_t most) = 0;
  /// Returns false if the job's next task holds a reservation that `earliest` would only give it
  /// again. That costs a step for each worker on which room has appeared since it was last asked.
  virtual bool may_move_up(Job* job) = 0;

  /// Returns how many shapes the waiting jobs have, whatever the depth.
  virtual std::int64_t shapes() = 0;
  /// Returns a number that changes whenever `workers` would give other workers or capacities.
  virtual std::uint64_t workers_revision() const = 0;
  /// Returns the first jobs of the shapes that have room now, and a priority below `below`. Shapes
  /// are *similar* if they differ only in their limits, and in memory or disk by less than a factor
  /// of two. Of similar shapes it gives only the first in order: as many as could start together,
  /// and `spare` more. No job that it gives has a lower priority than one that it leaves out.
  virtual Candidates candidates(std::int64_t below, std::int64_t spare) = 0;
  /// Returns the first jobs of up to `most` shapes that have room now, on workers that pass the
  /// test if there is one. They go by priority, then by the lowest score, and then by submission.
  virtual std::vector<Job*> lowest_scores(const Ranking& ranking, std::int64_t most,
                                          const std::function<bool(Worker)>& is_wanted) = 0;
  /// Does what `withhold` does, for every shape with at least that much memory that has been given
  /// no reason of its own.
  virtual void withhold_large(std::int64_t mem_bytes, std::string why) = 0;
};

/// Gives the effective values of the parameters. It throws if it is asked for one that the plugin's
/// description does not list.
class Parameters {
 public:
  Parameters() = default;
  Parameters(const Parameters&) = delete;
  Parameters& operator=(const Parameters&) = delete;
  virtual ~Parameters() = default;

  /// Returns a count, a depth, a size in bytes, a ratio in thousandths, or a choice's place from 0.
  virtual std::int64_t number(std::string_view name) const = 0;
  virtual std::string text(std::string_view name) const = 0;
  bool flag(std::string_view name) const { return number(name) != 0; }
  /// Returns `no_limit` for the value `never`.
  Duration duration(std::string_view name) const { return Duration{number(name)}; }
};

/// A plugin derives its policy from this class. One object serves every pass until the preset is
/// changed or the scheduler restarts.
class Policy {
 public:
  Policy() = default;
  Policy(const Policy&) = delete;
  Policy& operator=(const Policy&) = delete;
  virtual ~Policy() = default;

  /// Runs one pass. If it throws, Rota replaces the plugin by `fcfs`.
  virtual void run(Pass& pass) = 0;
  /// Returns the policy's own figures, for `rota sim` and the metrics. An instance asks for them
  /// after each pass.
  virtual std::map<std::string, double> counters() const { return {}; }
};

/// This declares a parameter. Rota parses, checks and shows its value.
struct Parameter {
  /// A `limit` is a duration or `never`, and a `ratio` a number such as 1.5.
  enum class Type : std::uint8_t { count, depth, duration, size, flag, choice, limit, ratio, text };

  std::string name;
  Type type = Type::count;
  std::string default_value;
  std::string meaning;
  std::int64_t least = 0;  ///< This and `most` are in the unit of `Parameters::number`.
  std::int64_t most = all;
  std::vector<std::string> choices = {};
};

/// This lists every parameter that a plugin reads.
struct Description {
  /// The plugin reads these of the shared `queue-depth`, `reservation-depth` and `max-wait`.
  std::vector<std::string> uses = {};
  /// These parameters are the plugin's own.
  std::vector<Parameter> declares = {};
};

}  // namespace rota::plugin

/// Exports a `Policy` that has a constructor from `const Parameters&` and a static
/// `Description describe()`.
#define ROTA_PLUGIN(PolicyClass)                                                          \
  extern "C" __attribute__((visibility("default"))) std::uint32_t rota_plugin_version() { \
    return ::rota::plugin::api_version;                                                   \
  }                                                                                       \
  extern "C" __attribute__((visibility("default"))) void rota_plugin_describe(            \
      ::rota::plugin::Description& description) {                                         \
    description = PolicyClass::describe();                                                \
  }                                                                                       \
  extern "C" __attribute__((visibility("default"))) void rota_plugin_create(              \
      const ::rota::plugin::Parameters& parameters,                                       \
      std::unique_ptr<::rota::plugin::Policy>& policy) {                                  \
    policy = std::make_unique<PolicyClass>(parameters);                                   \
  }
