#include "tests/support/checker.hpp"

#include <algorithm>
#include <set>

namespace rota::test::checker {
namespace {

std::int64_t amount(const Amounts& amounts, const std::string& name) {
  return amounts.contains(name) ? amounts.at(name) : 0;
}

bool holds(const Amounts& worker, const Amounts& need) {
  return std::ranges::all_of(
      need, [&](const auto& one) { return amount(worker, one.first) >= one.second; });
}

bool admits(const Worker& worker, const Task& task) {
  const auto is_met = [&](const Place::Among& among) {
    return (worker.labels.contains(among.label) &&
            among.values.contains(worker.labels.at(among.label))) != among.negated;
  };
  return std::ranges::all_of(task.place.require, is_met) &&
         std::ranges::includes(task.place.tolerate, worker.taints);
}

bool could_hold(const Worker& worker, const Task& task) {
  return holds(worker.capacity, task.each) && admits(worker, task);
}

/// Returns whether `other` has the tag, and runs on the worker or on one with its value of the
/// label.
bool is_beside(const Run& run, const Task& task, std::size_t worker, const Task& other,
               const std::string& tag, const std::string& label) {
  const auto& here = run.workers[worker].labels;
  return &other != &task && other.place.tags.contains(tag) &&
         std::ranges::any_of(other.gpus_by_worker, [&](const auto& entry) {
           const auto& there = run.workers[entry.first].labels;
           return entry.first == worker || (here.contains(label) && there.contains(label) &&
                                            here.at(label) == there.at(label));
         });
}

/// Returns whether the task's `--with` held as it started. The first of a group that keeps together
/// needs no company.
bool has_company(const Run& run, const Task& task, std::size_t worker, const std::string& tag,
                 const std::string& label) {
  bool is_first = task.place.tags.contains(tag);
  for (const auto& other : run.tasks) {
    if (&other == &task || other.start > task.start || other.end <= task.start) continue;
    if (is_beside(run, task, worker, other, tag, label)) return true;
    // Of tasks that start together, any may have been the first, and then on all its nodes at once.
    const bool may_follow = other.start == task.start && task.nodes > 1;
    is_first = is_first && (may_follow || !other.place.tags.contains(tag));
  }
  return is_first;
}

/// Returns the tasks that ever run on each worker.
std::vector<std::vector<const Task*>> residents_of(const Run& run) {
  std::vector<std::vector<const Task*>> residents(run.workers.size());
  for (const auto& task : run.tasks) {
    for (const auto& entry : task.gpus_by_worker) residents.at(entry.first).push_back(&task);
  }
  return residents;
}

/// Returns what is in use on the worker at that time, both in all and of each GPU.
std::pair<Amounts, std::map<std::size_t, std::int64_t>> use_of(
    const std::vector<const Task*>& residents, std::size_t worker, std::int64_t time) {
  Amounts used;
  std::map<std::size_t, std::int64_t> by_device;
  for (const auto* task : residents) {
    if (task->start > time || task->end <= time) continue;
    for (const auto& [name, count] : task->each) used[name] += count;
    for (const auto gpu : task->gpus_by_worker.at(worker))
      by_device[gpu] += std::min<std::int64_t>(amount(task->each, "gpus"), 1000);
  }
  return {used, by_device};
}

bool can_run(const Run& run, const Task& task) {
  const auto able = std::ranges::count_if(
      run.workers, [&](const auto& worker) { return could_hold(worker, task); });
  return static_cast<std::size_t>(able) >= task.nodes;
}

bool is_ahead(const Task& one, const Task& other) {
  return std::tuple{-one.priority, one.submit, &one} <
         std::tuple{-other.priority, other.submit, &other};
}

std::string blame(const Run& run, const Task& task, const std::string& what) {
  return "task " + std::to_string(&task - run.tasks.data() + 1) + " (start " +
         std::to_string(task.start) + ") " + what;
}

/// Blames the first task for which `is_wrong` holds with a task ahead that still waited as it
/// started.
template <class Test>
std::string passed_wrongly(const Run& run, const std::string& what, Test is_wrong) {
  for (const auto& task : run.tasks) {
    for (const auto& other : run.tasks) {
      if (other.submit <= task.start && other.start > task.start && is_ahead(other, task) &&
          other.place.with.empty() && can_run(run, other) && is_wrong(task, other)) {
        return blame(run, task, what + blame(run, other, "that was ahead of it"));
      }
    }
  }
  return {};
}

}  // namespace

std::string overcommitment(const Run& run) {
  const auto residents = residents_of(run);
  for (const auto& starter : run.tasks) {
    for (const auto& [worker, own_gpus] : starter.gpus_by_worker) {
      const auto& capacity = run.workers.at(worker).capacity;
      const auto [used, by_device] = use_of(residents[worker], worker, starter.start);
      if (!holds(capacity, used)) return blame(run, starter, "overfills its worker");
      if (std::ssize(own_gpus) != (amount(starter.each, "gpus") + 999) / 1000)
        return blame(run, starter, "has the wrong number of GPUs");
      for (const auto& [gpu, share] : by_device) {
        if (share > 1000 || static_cast<std::int64_t>(gpu) * 1000 >= amount(capacity, "gpus"))
          return blame(run, starter, "overfills a GPU");
      }
    }
  }
  return {};
}

std::string broken_constraint(const Run& run) {
  for (const auto& task : run.tasks) {
    for (const auto& [worker, gpus] : task.gpus_by_worker) {
      if (!admits(run.workers[worker], task))
        return blame(run, task, "is on a worker that it may not use");
      for (const auto& [tag, label] : task.place.apart) {
        for (const auto& other : run.tasks) {
          if (other.start < task.end && task.start < other.end &&
              is_beside(run, task, worker, other, tag, label))
            return blame(run, task, "is not apart from " + blame(run, other, tag));
        }
      }
      for (const auto& [tag, label] : task.place.with) {
        if (!has_company(run, task, worker, tag, label))
          return blame(run, task, "is not with " + tag);
      }
    }
  }
  return {};
}

std::string idle_room(const Run& run, const std::vector<std::size_t>& tasks) {
  const auto residents = residents_of(run);
  for (const auto nth : tasks) {
    const auto& task = run.tasks[nth];
    const auto milli = amount(task.each, "gpus");
    for (std::size_t worker = 0; task.start > task.submit && worker < run.workers.size();
         ++worker) {
      if (!could_hold(run.workers[worker], task)) continue;
      auto [used, by_device] = use_of(residents[worker], worker, task.submit);
      for (const auto& [name, count] : task.each) used[name] += count;
      std::int64_t devices = 0;
      const auto on_each_device = std::min<std::int64_t>(milli, 1000);
      for (std::int64_t gpu = 0; gpu * 1000 < amount(run.workers[worker].capacity, "gpus"); ++gpu) {
        if (by_device[static_cast<std::size_t>(gpu)] + on_each_device <= 1000) ++devices;
      }
      if (holds(run.workers[worker].capacity, used) && devices * 1000 >= milli)
        return blame(run, task, "had room when it arrived");
    }
  }
  return {};
}

std::string lost_work(const Run& run) {
  for (const auto& task : run.tasks) {
    if (task.start == not_yet && std::ranges::any_of(task.place.with, [&](const auto& tie) {
          return !task.place.tags.contains(tie.first);
        }))
      continue;
    if (can_run(run, task) != (task.start != not_yet))
      return blame(run, task, "should run if and only if it can");
    if (task.start == not_yet) continue;
    if (task.start < task.submit || task.end - task.start != std::min(task.runtime, task.limit))
      return blame(run, task, "runs at the wrong time");
    if (task.gpus_by_worker.size() != task.nodes)
      return blame(run, task, "has the wrong number of workers");
  }
  return {};
}

std::string broken_order(const Run& run) {
  return passed_wrongly(run, "passed ", [](const Task&, const Task&) { return true; });
}

std::string stolen_worker(const Run& run) {
  return passed_wrongly(run, "took a worker from ", [&](const Task& task, const Task& ahead) {
    return std::ranges::any_of(task.gpus_by_worker, [&](const auto& entry) {
      return could_hold(run.workers[entry.first], ahead);
    });
  });
}

std::string broken_promise(const Run& run) {
  for (const auto& task : run.tasks) {
    auto times = task.promises;
    times.push_back(task.start);
    if (!std::ranges::is_sorted(times, std::greater{})) return blame(run, task, "was put off");
  }
  return {};
}

std::string wrong_preemption(const Run& run) {
  auto all = run;
  all.tasks.insert(all.tasks.end(), run.preempted.begin(), run.preempted.end());
  for (auto nth = run.tasks.size(); nth < all.tasks.size(); ++nth) {
    const auto& victim = all.tasks[nth];
    const auto takes_its_place = [&](const Task& task) {
      return task.start == victim.end && task.priority > victim.priority &&
             std::ranges::any_of(task.gpus_by_worker, [&](const auto& entry) {
               return victim.gpus_by_worker.contains(entry.first);
             });
    };
    if (!victim.preemptible) return blame(all, victim, "was not preemptible");
    if (std::ranges::none_of(all.tasks, takes_its_place))
      return blame(all, victim, "was preempted for nothing");
  }
  return overcommitment(all);
}

}  // namespace rota::test::checker
