#include "core/queue/shutdown.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/model/text.hpp"

namespace rota::queue {

void Shutdown::on_stop(const Caller& caller, const Stop& request, Outbox& out) {
  const auto& site = tree_.site();
  if (site.is_child() && request.mode == StopMode::keep_running) {
    out.reply(caller,
              Failure{.message = "a child's tasks cannot outlast it: leave out --keep-running",
                      .bad_input = true});
    return;
  }
  // A child with a command ends only with that command.
  (request.stays || site.has_command ? stayers_ : stoppers_).push_back(caller);
  tree_.reconsider_spreading();
  const bool is_drain = request.mode == StopMode::drain;
  if (request.when_empty) {
    phase_.stop_when_empty();
  } else if (!request.stays || !is_drain || !phase_.is_stopping()) {
    halt(request.mode, is_drain && caller.client == parent_as_client, out);
  }
}

void Shutdown::halt(StopMode mode, bool is_for_parent, Outbox& out) {
  phase_.stop(mode, is_for_parent);
  out.send(Role::resource, Halt{mode});
}

void Shutdown::on_halted(bool keeps_state, TimePoint now, Outbox& out) {
  has_halted_ = true;
  if (!keeps_state) return;
  state_deadline_ = now + std::chrono::seconds{2};
  out.send(Role::policy, SaveState{});
}

TimePoint Shutdown::give_up_on_state(TimePoint now) {
  if (now >= state_deadline_) state_deadline_ = never;
  return state_deadline_;
}

bool Shutdown::advance(Outbox& out) {
  const auto unfinished = jobs_.totals().all.unfinished();
  if (phase_.stops_when_empty() && !phase_.is_stopping() && unfinished == 0)
    halt(StopMode::drain, /*is_for_parent=*/false, out);
  if (!has_halted_ || state_deadline_ != never || is_quitting_) return false;
  const bool keeps_running = phase_.is_stopping(StopMode::keep_running);
  // The children have stopped, but may have yet to report what they did last.
  if (!keeps_running && (tree_.has_portions_in_children() || !withdrawals_.are_all_acknowledged()))
    return false;

  phase_.halt();
  if (stayers_.empty() && stoppers_.empty()) return false;
  auto& mail = commits_.after_commit();
  Done done;
  if (const auto& site = tree_.site(); site.is_child() && unfinished > 0) {
    done.warnings.push_back(
        fmt::format("{} ends with {} unfinished{}", site.path, counted(unfinished, "task"),
                    site.has_command ? "" : "; a child of the same name resumes its queue"));
  }
  for (const auto& stayer : std::exchange(stayers_, {})) mail.reply(stayer, done);
  if (stoppers_.empty()) return true;
  is_quitting_ = true;
  for (const auto& stopper : stoppers_) mail.reply(stopper, done);
  mail.send(Role::process, Quit{.keep_workers = keeps_running});
  return true;
}

TimePoint Shutdown::give_up_on_children(Duration patience, TimePoint now, Outbox& out) {
  if (tree_.site().is_child() || !phase_.is_stopping(StopMode::requeue) || has_halted_ ||
      is_quitting_)
    return never;
  if (!grace_ends_) {
    grace_ends_ = now;
    for (const auto& [id, job] : jobs_.all()) {
      if (!job.running.empty())
        grace_ends_ = std::max(*grace_ends_, after(now, job.options().request.grace));
    }
  }
  if (const auto deadline = after(*grace_ends_, patience); now < deadline) return deadline;
  std::vector<std::string> names;
  for (const auto id : jobs_.children()) {
    const auto& job = jobs_.at(id);
    if (!job.running.empty()) names.push_back(job.options().child->name);
  }
  if (names.empty()) return never;
  is_quitting_ = true;
  quit_and_keep_workers(
      fmt::format(
          "these children have not recorded their last results, perhaps because the disk "
          "is full: {}. Any workers stay, with the results that they hold, for the next start",
          fmt::join(names, ", ")),
      out);
  return never;
}

void Shutdown::on_stalled(const Stalled& stalled, Outbox& out) const {
  // A child waits for the disk. Its leases end with it, so its workers could not keep their
  // results.
  if (!phase_.is_stopping() || tree_.site().is_child()) return;
  const auto warning = stalled.problem +
                       "; changes that were not recorded are undone. Any workers stay, with the "
                       "results that they hold, for the next start; without --drain or "
                       "--keep-running their tasks are being stopped";
  quit_and_keep_workers(warning, out);
}

void Shutdown::quit_and_keep_workers(const std::string& warning, Outbox& out) const {
  for (const auto& stopper : stoppers_) out.reply(stopper, Done{.warnings = {warning}});
  out.send(Role::process, Quit{.keep_workers = true});
}

}  // namespace rota::queue
