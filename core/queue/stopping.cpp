// `rota stop`, and a child's end.
#include "core/model/text.hpp"
#include "core/queue/queue.hpp"

namespace rota::queue {

void Queue::on_stop(const Caller& caller, const Stop& request, Outbox& out) {
  if (site_.slice && request.mode == StopMode::keep_running) {
    out.reply(caller, Failure{"a child's tasks cannot outlast it: leave out --keep-running", true});
    return;
  }
  request.stays ? void(drainer_ = caller) : stoppers_.push_back(caller);
  must_lend_ = true;
  if (request.when_empty) {
    stops_when_empty_ = true;
  } else if (!request.stays || !stopping_) {
    stopping_ = request.mode;
    out.send(Role::resource, Halt{request.mode});
  }
}

void Queue::advance_stop(Outbox& out) {
  const auto unfinished = jobs_.totals().all.unfinished();
  if (stops_when_empty_ && !stopping_ && unfinished == 0) {
    stopping_ = StopMode::drain;
    out.send(Role::resource, Halt{StopMode::drain});
  }
  const bool keeps_running = stopping_ == StopMode::keep_running;
  // The children have ended, but what they did last may be in their records still.
  if (!halted_ || quitting_ || (!keeps_running && !(loans_.empty() && withdrawals_.empty())))
    return;
  if (drainer_) next_.mail.reply(*std::exchange(drainer_, std::nullopt), Done{});
  if (!stoppers_.empty()) {
    quitting_ = true;
    Done done;
    if (site_.slice && unfinished > 0)
      done.warnings.push_back(site_.path + " ends with " + counted(unfinished, "task") +
                              " unfinished");
    for (const auto& stopper : stoppers_) next_.mail.reply(stopper, done);
    next_.mail.send(Role::process, Quit{.keep_workers = keeps_running});
  }
  write(out);
}

// Its job is stopped and requeued, so it goes on with its queue after the next start.
void Queue::on_child_drained(const Ward& ward, Outbox& out) {
  withdraw(
      {.message = {.tasks = {{ward.id.job, TaskSet::of(0)}}, .stop = true}, .verb = Verb::update},
      out);
}

// If it crashed while it was stopping, it will never finish that.
void Queue::on_parent_gone(Outbox& out) {
  if (stopping_ && stoppers_.empty())
    out.send(Role::process, Quit{Quit::restart, "the parent has gone in the middle of a drain"});
}

}  // namespace rota::queue
