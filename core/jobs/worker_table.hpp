#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/model/attempt.hpp"
#include "core/model/worker_info.hpp"

namespace rota::jobs {

/// Holds the registrations of the workers, so that the queue can say whether a job could ever run.
/// Only the resource actor knows what is free on them.
/// Invariant: the sum of CPUs and the count of emulated workers match the registrations.
class WorkerTable {
 public:
  /// Adds a registration, or replaces the one that the worker had.
  void add(WorkerInfo worker);
  /// Returns whether the worker was registered.
  bool remove(WorkerId id);
  /// Returns the changed registration of a worker, which must be present.
  const WorkerInfo& set_drained(WorkerId id, bool is_drained, const std::string& reason = "");
  /// Takes the setting `mem-overcommit`, in thousandths.
  void set_overcommit(std::int64_t factor_milli) { overcommit_milli_ = factor_milli; }

  /// In an elastic child, this takes the capacities of the workers from which it could get room.
  void set_machines(std::vector<Resources> machines) { machines_ = std::move(machines); }
  const std::vector<Resources>& machines() const { return machines_; }
  /// Returns the capacities of the largest workers and machines. None covers another.
  std::vector<Resources> largest() const;

  std::int64_t overcommit_milli() const { return overcommit_milli_; }
  const std::map<WorkerId, WorkerInfo>& all() const { return workers_; }
  const WorkerInfo* find(WorkerId id) const;
  const WorkerInfo* find_by_name(const std::string& name) const;
  /// Returns the name of each part's worker, or `?` for a worker that has left.
  std::vector<std::string> names_of(const std::vector<Part>& parts) const;
  std::int64_t all_cpus_milli() const { return cpus_milli_; }
  bool mixes_real_and_emulated() const { return emulated_ > 0 && emulated_ < workers_.size(); }

  /// Returns what tasks may take of that capacity under `mem-overcommit`.
  Resources overcommitted(const Resources& capacity) const {
    return capacity.overcommitted(overcommit_milli_);
  }
  /// Says why the workers that are not drained could not hold the request even if they were idle.
  /// The text is empty if they could.
  std::string describe_misfit(const Request& request) const;

  void check_invariants() const;

 private:
  std::map<WorkerId, WorkerInfo> workers_;
  std::vector<Resources> machines_;
  std::int64_t cpus_milli_ = 0;
  std::size_t emulated_ = 0;
  std::int64_t overcommit_milli_ = whole;
};

}  // namespace rota::jobs
