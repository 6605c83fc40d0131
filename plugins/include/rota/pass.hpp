// A policy acts through a `Pass`. Include <rota/plugin.hpp>.
#pragma once

#include <rota/types.hpp>

namespace rota::plugin {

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
  /// Returns the sum over all the workers, even those that take no tasks. It costs a step for each.
  virtual Amounts capacity() const = 0;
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

  // These refine reservations.

  /// Gives up the reservation of the job's next task alone. `start` or `reserve` must follow.
  virtual void release_next(Job* job) = 0;
  /// Applies the backfill rule to each further task of an array whose next task holds a
  /// reservation, as if it were a job of its own. A task that lacks a reservation gets one while
  /// fewer than `most` of these tasks hold one. Returns how many of them do.
  virtual std::int64_t plan_later_tasks(Job* job, std::int64_t most) = 0;
  /// Returns false if the job's next task holds a reservation that `earliest` would only give it
  /// again. That costs a step for each worker on which room has appeared since it was last asked.
  virtual bool may_move_up(Job* job) = 0;

  // These serve policies that choose freely among many jobs.

  /// Returns how many shapes the waiting jobs have, whatever the depth.
  virtual std::int64_t shapes() = 0;
  /// Returns a number that changes whenever `workers` or `capacity` would give other workers or
  /// amounts.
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

  // These serve policies with an order of their own.

  /// Returns the first `most` lines, in the order of their first jobs. `key_of` is called once for
  /// each job as it begins to wait, so the cost follows the number of lines.
  virtual std::vector<Line> lines(const std::function<LineKey(const JobInfo&)>& key_of,
                                  std::int64_t most) = 0;
  /// Returns the job that is behind this one in the line with that key, or null.
  virtual Job* next_in_line(Job* job, const LineKey& key) = 0;
  /// Returns whether the worker would have room at that time for one node of each of the two jobs,
  /// with every running job taken to its limit.
  virtual bool fit_together(Job* job, Job* other, Worker worker, Time time) const = 0;
  /// Returns up to `most` workers that could hold the job. Those come first that lack the least
  /// once every task with a limit has ended.
  virtual std::vector<Worker> closest_workers(Job* job, std::int64_t most) const = 0;
  /// Returns the running tasks, at the cost of a step for each.
  virtual std::vector<TaskInfo> running() const = 0;

  // These preempt. `Preemptor` in <rota/preemptor.hpp> uses them to choose the victims.

  /// Returns the lowest priority of any running task that is preemptible.
  virtual std::optional<std::int32_t> lowest_preemptible() const = 0;
  /// Returns the running tasks that are preemptible, and have a priority below `below`.
  virtual std::vector<TaskInfo> preemptible(std::int64_t below) const = 0;
  /// Returns what the worker would still lack for one node of the job, once the tasks that are
  /// stopping have made way for the jobs that stopped them. Returns nothing if it could never hold
  /// the job.
  virtual std::optional<Amounts> lack(Job* job, Worker worker) const = 0;
  /// Returns whether a node of the job would have room on each of the workers, without the victims
  /// and the tasks that are stopping. The reservations of lower priorities do not count.
  virtual bool fits_without(Job* job, std::span<const Worker> workers,
                            std::span<const Task> victims) = 0;
  /// Has the victims stopped and requeued. Rota keeps their room, and starts a task of the job on
  /// those workers as soon as it is free. The job must have no room now, and must need each victim
  /// gone. Any other request is counted as impossible. Returns whether the preemption is under way.
  virtual bool preempt(Job* job, std::span<const Worker> workers,
                       std::span<const Task> victims) = 0;
  /// Returns for how many of the job's waiting tasks room is being cleared.
  virtual std::int64_t preempting_tasks(Job* job) const = 0;
};

}  // namespace rota::plugin
