#include "core/queue/shutdown.hpp"

#include "core/model/text.hpp"

namespace rota::queue {

void Shutdown::on_stop(const Caller& caller, const Stop& request, Outbox& out) {
  if (tree_.site().slice && request.mode == StopMode::keep_running) {
    out.reply(caller,
              Failure{.message = "a child's tasks cannot outlast it: leave out --keep-running",
                      .bad_input = true});
    return;
  }
  if (request.stays) {
    draining_parent_ = caller;
  } else {
    stoppers_.push_back(caller);
  }
  tree_.reconsider_spreading();
  if (request.when_empty) {
    phase_.stop_when_empty();
  } else if (!request.stays || !phase_.is_stopping()) {
    halt(request.mode, out);
  }
}

void Shutdown::halt(StopMode mode, Outbox& out) {
  phase_.stop(mode);
  out.send(Role::resource, Halt{mode});
}

bool Shutdown::advance(Outbox& out) {
  const auto unfinished = jobs_.totals().all.unfinished();
  if (phase_.stops_when_empty() && !phase_.is_stopping() && unfinished == 0)
    halt(StopMode::drain, out);
  if (!has_halted_ || is_quitting_) return false;
  const bool keeps_running = phase_.is_stopping(StopMode::keep_running);
  // The children have ended, but what they did last may still be in their records only.
  if (!keeps_running && (tree_.has_portions_in_children() || !withdrawals_.are_all_acknowledged()))
    return false;

  auto& mail = commits_.after_commit();
  if (draining_parent_) mail.reply(*draining_parent_, Done{});
  draining_parent_.reset();
  if (stoppers_.empty()) return true;
  is_quitting_ = true;
  Done done;
  if (const auto& site = tree_.site(); site.slice && unfinished > 0)
    done.warnings.push_back(site.path + " ends with " + counted(unfinished, "task") +
                            " unfinished");
  for (const auto& stopper : stoppers_) mail.reply(stopper, done);
  mail.send(Role::process, Quit{.keep_workers = keeps_running});
  return true;
}

void Shutdown::on_stalled(const Stalled& stalled, Outbox& out) const {
  if (!phase_.is_stopping()) return;
  const auto warning = stalled.problem +
                       "; changes that were not recorded are undone. Any workers stay, with the "
                       "results that they hold, for the next start; without --drain or "
                       "--keep-running their tasks are being stopped";
  for (const auto& stopper : stoppers_) out.reply(stopper, Done{.warnings = {warning}});
  out.send(Role::process, Quit{.keep_workers = true});
}

// A parent that has crashed while stopping will never finish that, so this child starts anew.
void Shutdown::on_parent_gone(Outbox& out) const {
  if (phase_.is_stopping() && stoppers_.empty())
    out.send(Role::process, Quit{Quit::restart, "the parent has gone in the middle of a drain"});
}

}  // namespace rota::queue
