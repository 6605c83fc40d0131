// `rota worker` runs a worker, or many emulated ones, in this process.
#include "actors/tree/child_info.hpp"
#include "cli/output/terminal.hpp"
#include "config/units.hpp"
#include "core/model/errors.hpp"
#include "daemon/commands/commands.hpp"
#include "daemon/commands/started_by.hpp"
#include "daemon/instance/own_worker.hpp"
#include "daemon/worker_process.hpp"

namespace rota::daemon {
namespace {

/// Emulated workers share one connection, whose queue must hold a message for each of them.
constexpr std::int64_t most_emulated_workers = 10'000;

/// Tells the scheduler that its own worker has left by itself, and must not be started again. The
/// destructor runs whether the worker returns or throws, but not if it is killed.
class DepartureNotice {
 public:
  explicit DepartureNotice(const os::Fd& own_lock) : own_lock_(own_lock) {}
  DepartureNotice(const DepartureNotice&) = delete;
  DepartureNotice& operator=(const DepartureNotice&) = delete;
  ~DepartureNotice() {
    if (own_lock_) OwnWorker::note_departure(own_lock_.get());
  }

 private:
  const os::Fd& own_lock_;
};

}  // namespace

int worker_command(const cli::Invocation& call) {
  if (const auto where = call.destination(); !where.access_file) {
    if (const auto child = actors::ChildInfo::read(os::Folder{where.folder}))
      throw Error(child->path +
                  " gets its workers from its parent: join the root instead, with --dir " +
                  child->root_folder);
  }
  const auto emulate = call.options.get("emulate");
  const auto emulated =
      emulate ? config::parse_integer("--emulate", *emulate, 1, most_emulated_workers) : 0;
  if (emulate)
    cli::warn("emulated workers take any job of the instance at " + call.destination().text() +
              ", and report it completed without running it");
  const auto starter = started_by(call.options);
  const bool is_own_worker = starter == StartedBy::rota_start || starter == StartedBy::rota_run;
  WorkerSetup setup{.instance = call.destination(),
                    .emulated = static_cast<std::size_t>(emulated),
                    .lifeline = os::Fd{starter == StartedBy::rota_run ? parent_descriptor : -1},
                    .own_lock = os::Fd{is_own_worker ? own_worker_lock_descriptor : -1}};
  const DepartureNotice notice{setup.own_lock};
  setup.declared = prepare_worker(call.options);
  serve_as_worker(setup);
  return 0;
}

}  // namespace rota::daemon
