// This is the rule of docs/reference/preemption.md.
#pragma once

#include <bit>
#include <rota/cheapest_cover.hpp>
#include <set>

namespace rota::plugin {

/// Makes room for waiting jobs by preempting the tasks that lose the least work. A task's work is
/// its dominant share, times how long it has run. One preemptor serves one pass, and must be given
/// the jobs in order of priority.
class Preemptor {
 public:
  explicit Preemptor(Pass& pass) : pass_(pass), lowest_(pass.lowest_preemptible()) {}

  /// Returns false if `make_room` would do nothing for jobs of that priority, or of any lower.
  bool may_serve(std::int32_t priority) const {
    return lowest_ && priority > *lowest_ && has_hope_;
  }
  bool may_serve(Job* job) const { return lowest_ && may_serve(pass_.describe(job).priority); }

  /// Preempts for as many of the job's tasks as cannot start otherwise. Returns whether it has
  /// stopped or promised anything, which ends the reservations of the job and of lower priorities.
  bool make_room(Job* job) {
    if (!may_serve(job)) return false;
    const auto info = pass_.describe(job);
    auto tasks = info.tasks - pass_.preempting_tasks(job);
    if (tasks <= 0 || pass_.has_room(job)) return false;
    if (hopeless_.contains(info.shape)) {
      note_failure();
      return false;
    }
    if (!has_listed_) list_tasks(info.priority);
    auto choices = choices_for(job, info);
    const auto wanted = tasks;
    for (; tasks > 0 && !pass_.has_room(job); --tasks) {
      if (preempt_for_one_task(job, info, choices)) continue;
      hopeless_.insert(info.shape);
      note_failure();
      break;
    }
    return tasks < wanted;
  }
  /// Returns whether room is being cleared for every waiting task of the job.
  bool has_served(Job* job) const {
    const auto tasks = pass_.preempting_tasks(job);
    return tasks > 0 && tasks >= pass_.describe(job).tasks;
  }

 private:
  /// A pass gives up on preemption once it has failed for so many shapes, or for so many jobs.
  static constexpr std::int64_t most_hopeless_shapes = 100;
  static constexpr std::uint32_t most_failures = 1000;

  struct Victim {
    TaskInfo task;
    double work = 0;
  };
  using Victims = std::vector<Victim*>;
  /// This is the cheapest way to make room on one worker.
  struct Choice {
    Victims victims;
    bool is_checked = false;  ///< The pass agrees, and not only the sum of the sizes.
  };
  using Choices = std::map<Worker, Choice>;

  static double work_of(const Victims& victims) {
    double sum = 0;
    for (const auto* victim : victims) sum += victim->work;
    return sum;
  }
  static std::vector<Task> ids_of(const Victims& victims) {
    std::vector<Task> ids;
    ids.reserve(victims.size());
    for (const auto* victim : victims) ids.push_back(victim->task.id);
    return ids;
  }

  /// Gives up once no shape is left that preemption could help, so that the walk need not visit
  /// each job of a long queue.
  void note_failure() {
    has_hope_ = ++failures_ < most_failures && std::ssize(hopeless_) < most_hopeless_shapes;
    if (!has_hope_ || !std::has_single_bit(failures_) || pass_.shapes() > most_hopeless_shapes)
      return;
    has_hope_ = std::ranges::any_of(pass_.fronts(), [&](Job* job) {
      const auto info = pass_.describe(job);
      if (!may_serve(info.priority) || hopeless_.contains(info.shape)) return false;
      return pass_.has_room(job) || choices_for(job, info).size() >= info.nodes;
    });
  }

  void list_tasks(std::int32_t priority) {
    has_listed_ = true;
    for (auto& task : pass_.preemptible(priority)) {
      // Even a task that has just begun counts for a little, so that few and small ones are chosen.
      const auto age =
          std::max(pass_.now() - task.start, Duration{}) + std::chrono::milliseconds{1};
      const auto work = shares_.share_of(pass_, shares_.size_of(task.job)) * seconds_in(age);
      tasks_.push_back({std::move(task), work});
    }
    for (auto& victim : tasks_) {
      for (const auto worker : victim.task.workers) by_worker_[worker].push_back(&victim);
    }
  }

  /// Some nodes of a job may need no victim.
  std::vector<Worker> workers_for(const JobInfo& job) const {
    std::vector<Worker> workers;
    if (job.nodes > 1) {
      for (const auto& worker : pass_.workers()) workers.push_back(worker.id);
    } else {
      for (const auto& entry : by_worker_) workers.push_back(entry.first);
    }
    return workers;
  }

  Victims eligible_on(Worker worker, const JobInfo& job) const {
    Victims eligible;
    if (const auto there = by_worker_.find(worker); there != by_worker_.end()) {
      std::ranges::copy_if(there->second, std::back_inserter(eligible), [&](const Victim* one) {
        return !one->task.is_stopping && one->task.job.priority < job.priority;
      });
    }
    return eligible;
  }

  /// Renews the worker's entry among the choices, by the sizes alone.
  void consider(Job* job, const JobInfo& info, Worker worker, Choices& choices) {
    choices.erase(worker);
    const auto lack = pass_.lack(job, worker);
    if (!lack) return;
    const auto eligible = eligible_on(worker, info);
    auto& sizer = shares_.sizer();
    std::vector<CheapestCover::Item> items;
    items.reserve(eligible.size());
    for (const auto* victim : eligible) items.push_back({sizer.of(victim->task.job), victim->work});
    sizer.of(info);  // This gives the job's counts their places.
    const auto cover = CheapestCover::find(sizer.of(*lack), items);
    if (!cover) return;
    auto& victims = choices[worker].victims;
    for (const auto place : *cover) victims.push_back(eligible[place]);
  }

  Choices choices_for(Job* job, const JobInfo& info) {
    Choices choices;
    for (const auto worker : workers_for(info)) consider(job, info, worker, choices);
    return choices;
  }

  /// Lets each victim go on that the job can do without, the dearest first.
  void spare_needless(Job* job, std::span<const Worker> workers, Victims& victims) {
    std::ranges::stable_sort(victims, std::greater{}, &Victim::work);
    for (auto* victim : Victims{victims}) {
      auto others = victims;
      std::erase(others, victim);
      if (pass_.fits_without(job, workers, ids_of(others))) victims = std::move(others);
    }
  }

  /// Fractions of GPUs, reservations and `--apart` can call for other victims than the sizes do.
  /// Returns whether any would do.
  bool check(Job* job, const JobInfo& info, Worker worker, Choice& choice) {
    const std::span workers{&worker, 1};
    if (!pass_.fits_without(job, workers, ids_of(choice.victims))) {
      choice.victims = eligible_on(worker, info);
      if (!pass_.fits_without(job, workers, ids_of(choice.victims))) return false;
    }
    spare_needless(job, workers, choice.victims);
    choice.is_checked = true;
    return true;
  }

  /// Returns the cheapest workers, which may be too few.
  std::vector<Worker> choose_workers(Job* job, const JobInfo& info, Choices& choices) {
    std::set<std::pair<double, Worker>> by_work;
    for (const auto& [worker, choice] : choices) by_work.emplace(work_of(choice.victims), worker);
    std::vector<Worker> workers;
    while (!by_work.empty() && workers.size() < info.nodes) {
      const auto worker = by_work.extract(by_work.begin()).value().second;
      auto& choice = choices.at(worker);
      if (choice.is_checked) {
        workers.push_back(worker);
      } else if (check(job, info, worker, choice)) {
        by_work.emplace(work_of(choice.victims), worker);
      } else {
        choices.erase(worker);
      }
    }
    return workers;
  }

  bool preempt_for_one_task(Job* job, const JobInfo& info, Choices& choices) {
    const auto workers = choose_workers(job, info, choices);
    if (workers.size() < info.nodes) return false;
    Victims victims;
    for (const auto worker : workers) {
      for (auto* victim : choices.at(worker).victims) {
        if (std::ranges::count(victims, victim) == 0) victims.push_back(victim);
      }
    }
    // An earlier preemption on another worker may have changed what the choices need.
    if (!pass_.fits_without(job, workers, ids_of(victims))) return false;
    spare_needless(job, workers, victims);
    if (!pass_.preempt(job, workers, ids_of(victims))) return false;
    std::set<Worker> changed{workers.begin(), workers.end()};
    for (auto* victim : victims) {
      victim->task.is_stopping = true;
      changed.insert(victim->task.workers.begin(), victim->task.workers.end());
    }
    for (const auto worker : changed) consider(job, info, worker, choices);
    return true;
  }

  Pass& pass_;
  std::optional<std::int32_t> lowest_;
  bool has_listed_ = false;
  bool has_hope_ = true;
  std::uint32_t failures_ = 0;
  Shares shares_;
  std::vector<Victim> tasks_;
  std::map<Worker, Victims> by_worker_;
  std::set<std::uint64_t> hopeless_;  ///< No preemption would let these shapes start.
};

}  // namespace rota::plugin
