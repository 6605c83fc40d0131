#pragma once

#include <map>
#include <string>
#include <string_view>
#include <unordered_map>

#include <vector>
#include "core/resource/news.hpp"
#include "core/resource/sessions.hpp"
#include "core/resource/worker_health.hpp"

namespace rota::resource {

/// This lists, for each worker, every attempt that it may hold.
using Holdings = std::map<WorkerId, std::vector<AttemptId>>;

/// A registered worker. Only `Workers` can change one.
struct Worker {
  WorkerInfo info;
  bool is_open = false;   ///< It takes new tasks.
  bool admitted = false;  ///< Its registration is durable.
  bool awaited = false;   ///< It registered in an earlier epoch, and has yet to report in this one.
  /// The journal has every attempt that the worker may hold, so a recovery need not await it.
  bool is_accounted_for = false;
  bool leaving = false;    ///< It has said that it is about to go.
  bool shrinking = false;  ///< Its tasks do not fit its new slice yet, or it has no slice any more.
  std::int64_t cache_bytes = 0;
  LeaseState lease;  ///< For a slice, this is what the parent has last said of its lease.
};

/// The table of registered workers. It decides which of them are *open*, that is, take new tasks.
/// Invariants: each worker has a name of its own and an entry in `Sessions`, and the news for the
/// policy has its present capacity and says whether it is open.
class Workers {
 public:
  Workers(Sessions& sessions, WorkerHealth& health, News& news)
      : sessions_(sessions), health_(health), news_(news) {}

  /// Each of these two returns null if there is no such worker.
  const Worker* find(WorkerId id) const {
    const auto found = workers_.find(id);
    return found == workers_.end() ? nullptr : &found->second;
  }
  const Worker* find_named(std::string_view name) const;
  /// Returns a worker that must be registered.
  const Worker& at(WorkerId id) const;
  const std::unordered_map<WorkerId, Worker>& by_id() const { return workers_; }
  const std::map<std::string, WorkerId, std::less<>>& by_name() const { return names_; }

  /// Returns how much may be allocated on a worker of that capacity, under `mem-overcommit`.
  Resources allocatable(const Resources& capacity) const {
    return capacity.overcommitted(mem_overcommit_milli_);
  }
  /// Returns whether the factor has changed.
  bool set_overcommit(std::int64_t factor_milli);

  /// Takes in what lasts for the whole epoch.
  void begin(const Begin& begin);
  const Site& site() const { return site_; }

  /// Registers a new worker. It stays closed until the queue has admitted it.
  void add(const WorkerInfo& info, TimePoint now);
  /// Registers a worker of an earlier epoch. It stays closed until it has opened a session.
  void restore(const WorkerInfo& info, TimePoint last_alive, TimePoint now);
  void remove(WorkerId id);
  /// Tells the queue, once, when no worker of an earlier epoch is awaited any longer.
  void report_recovery();
  /// Lets the recovery end without that slice, if the parent cannot reach it.
  void mark_accounted_for(WorkerId id);
  bool have_recovered() const { return recovery_reported_; }

  /// Notes that the registration is durable, unless the worker has gone meanwhile.
  void admit(WorkerId id);
  void on_session_opened(WorkerId id);
  void on_session_ended(WorkerId id);
  void on_cache_changed(WorkerId id, CacheNews&& cache);
  void set_drained(WorkerId id, bool drained, const std::string& reason = "");
  void set_leaving(WorkerId id, bool leaving);
  void set_shrinking(WorkerId id, bool shrinking);
  void set_end(WorkerId id, TimePoint ends);
  /// Gives the worker the capacity of a slice that its tasks fit.
  void take_slice(WorkerId id, const Slice& slice);
  /// Takes in what the parent says of a slice's lease.
  void set_lease(WorkerId id, const LeaseState& lease, TimePoint now);
  /// Returns whether children may start tasks on the worker. They may while this instance drains.
  bool is_open_to_children(const Worker& worker) const;
  /// Returns a number that grows whenever anything about any worker may have changed.
  std::uint64_t revision() const { return revision_; }
  /// Closes every worker for good, because the instance stops.
  void close_all();
  bool are_all_closed() const { return all_closed_; }

  /// Orders the workers of the attempt's ranks, from `first_rank` on, to start them.
  void launch(const Attempt& attempt, const Program& program, std::size_t first_rank = 0);
  /// Returns the key by which the program's task reaches its instance from another machine.
  std::string task_key_for(const Program& program) const;

  void check_invariants() const;

 private:
  Worker& insert(const WorkerInfo& info, TimePoint last_alive, TimePoint now);
  /// Has the queue record the worker's registration, or replace it.
  void register_with_queue(const Worker& worker);
  bool should_be_open(const Worker& worker) const;
  /// Tells the policy the worker's capacity and whether it is open. A closed worker is also told to
  /// return its successors.
  void announce(Worker& worker);
  void announce_if_changed(Worker& worker);

  Sessions& sessions_;
  WorkerHealth& health_;
  News& news_;

  Site site_;
  std::map<std::string, std::string> task_keys_;
  std::uint64_t revision_ = 0;
  std::unordered_map<WorkerId, Worker> workers_;
  std::map<std::string, WorkerId, std::less<>> names_;
  std::int64_t mem_overcommit_milli_ = whole;
  std::size_t awaited_count_ = 0;
  bool is_any_accounted_for_ = false;
  bool recovery_reported_ = false;
  bool all_closed_ = false;
};

}  // namespace rota::resource
