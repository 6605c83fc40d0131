#pragma once

#include <map>
#include <string>

#include "core/jobs/commits.hpp"
#include "core/jobs/phase.hpp"
#include "core/jobs/worker_table.hpp"

namespace rota::queue {

/// Remembers the root's workers by name: which are drained and why, and which have gone.
/// Invariant: the resource actor hears that a worker is drained before that worker is admitted, so
/// no task starts on a drained name, however often its worker restarts.
class Maintenance {
 public:
  /// Beyond this many gone workers, the one that went first is dropped, unless it is drained.
  static constexpr std::size_t most_gone_workers = 1000;

  Maintenance(std::map<std::string, WorkerNote> notes, jobs::JobTable& jobs, jobs::Commits& commits,
              jobs::WorkerTable& workers, const jobs::Phase& phase, const Site& site)
      : jobs_(jobs),
        commits_(commits),
        workers_(workers),
        phase_(phase),
        site_(site),
        notes_(std::move(notes)) {}

  void on_set_drained(const Caller& caller, SetDrained&& request, Outbox& out);
  void on_remove(const Caller& caller, const RemoveWorkers& request, Outbox& out);
  /// Applies what is remembered of the worker's name, before its registration is recorded.
  void on_joining(WorkerInfo& worker, Outbox& out);
  /// Notes a worker that is no longer in the table. `is_lost` says that it went without a word.
  void on_left(const WorkerInfo& worker, bool is_lost, TimePoint now);

  std::vector<WorkerNote> gone_workers() const;

 private:
  /// Says why the names cannot be used. The text is empty if they can.
  std::string check(const std::vector<std::string>& names) const;
  WorkerNote note_of(const std::string& name) const;
  /// Records the note, or forgets the name if the note says nothing.
  void set_note(const std::string& name, WorkerNote note);

  jobs::JobTable& jobs_;
  jobs::Commits& commits_;
  jobs::WorkerTable& workers_;
  const jobs::Phase& phase_;
  const Site& site_;
  std::map<std::string, WorkerNote> notes_;
};

}  // namespace rota::queue
