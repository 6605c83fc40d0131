#include "core/resource/allocator.hpp"

#include <algorithm>
#include <utility>

#include "core/resource/worker_list.hpp"

namespace rota::resource {

void Allocator::on_message(Envelope& envelope, TimePoint now, Outbox& out) {
  if (has_begun_) {
    dispatch(envelope, now, out);
  } else if (auto* begin = std::get_if<Begin>(&envelope.message)) {
    on_begin(*begin, now);
    for (auto& early : std::exchange(early_, {})) dispatch(early, now, out);
  } else {
    early_.push_back(std::move(envelope));
  }
}

void Allocator::dispatch(Envelope& envelope, TimePoint now, Outbox& out) {
  const auto caller = envelope.caller();
  // clang-format off
  handle_as<Role::resource>(envelope.message,
      // These are the requests of clients. The queue passes on `SetSlices` and `SetDrained`.
      [&](const ListWorkers& request) { out.reply(caller, answer(request, now)); },
      [&](const GetLoad& request) { out.reply(caller, answer(request)); },
      [&](const GetDemand&) { out.reply(caller, demand()); },
      [&](const SetDrained& request) { membership_.set_drained(caller, request, now); },
      [&](SetSlices& request) { out.reply(caller, set_slices(request, now)); },
      [&](Gather& request) { on_gather(caller, request); },
      [&](Input& input) { input_.on_input(input, caller.client, out); },
      [&](StepMail& mail) { steps_.on_mail(caller.client, std::move(mail), out); },
      // These come from the queue.
      [&](Offer& offer) { on_offer(offer); },
      [&](const Withdraw& withdraw) { on_withdraw(withdraw, now); },
      [&](const Verdicts& verdicts) { on_verdicts(verdicts, now); },
      [&](const ResizeAllocation& request) { resizer_.resize(request, now); },
      [&](const ApplySettings& change) { membership_.configure(change.settings, now); },
      [&](const Status&) { sessions_.on_queue_alive(); },
      [&](const Halt& halt) { shutdown_.begin(halt.mode, now); },
      [&](Children& children) { tenancy_.leases().on_children(std::move(children)); },
      // These come from the resource actors of the children and of the parent.
      [&](LeaseNeed& need) { tenancy_.on_need(InstanceId{envelope.from.id}, std::move(need)); },
      [&](LeaseTerms& terms) { on_terms(terms, now, out); },
      // These come from workers.
      [&](Hello& hello) { on_hello(hello, now, out); },
      [&](Report& report) { on_report(WorkerId{envelope.from.id}, report, now, out); },
      // These come from the policy, the journal, the file server and the router.
      [&](Proposal& proposal) { on_proposal(proposal, now); },
      [&](const OutputStored& stored) { on_output_stored(stored); },
      [&](const CheckAttempt& check) { out.send(envelope.from, attempts_.answer(check)); },
      [&](const Disconnected& event) { on_disconnected(event, now, out); });
  // clang-format on
}

TimePoint Allocator::on_idle(TimePoint now, Outbox& out) {
  if (!has_begun_) return never;
  membership_.remove_silent_workers(now, out);
  workers_.report_recovery();
  const auto seat_deadline = policy_seat_.advance(now, out);
  preemptions_.forget_lapsed();
  const auto lease_deadline = tenancy_.advance(now, out);
  const auto drain_deadline = membership_.advance_drains(now);
  deliver_input(now);
  barriers_.answer(out);
  // The queue must hear of every start and end before it hears `Withdrawn` or `Halted`.
  send_news(now, out);
  const auto recall_deadline = successors_.answer_waiters(now, out);
  shutdown_.advance(out);
  sessions_.send_orders(out);
  return std::min({recall_deadline, lease_deadline, drain_deadline, seat_deadline,
                   health_.next_review(), sessions_.next_check()});
}

void Allocator::give_counts(Activity& to) {
  news_.give_counts(to);
  to.account.delays.add(proposals_.take_delays());
}

void Allocator::check_invariants() const {
  ready_.check_invariants();
  sessions_.check_invariants();
  allocations_.check_invariants();
  health_.check_invariants();
  workers_.check_invariants();
  slices_.check_invariants();
  attempts_.check_invariants();
  successors_.check_invariants();
  membership_.check_invariants();
}

void Allocator::on_begin(Begin& begin, TimePoint now) {
  has_begun_ = true;
  membership_.begin(begin, now);
  for (auto& attempt : begin.running) attempts_.restore(std::move(attempt), now);
  membership_.account_for(std::exchange(holdings_before_, {}));
  tenancy_.leases().begin(begin.epoch);
}

void Allocator::on_offer(Offer& offer) {
  ready_.set_latest_serial(offer.serial);
  for (auto& offered : offer.jobs) attempts_.on_offer(offered, offer.serial);
  for (const auto job : offer.retired) {
    ready_.retire(job);
    health_.retire(job);
    input_.retire(job);
  }
}

void Allocator::on_withdraw(const Withdraw& withdraw, TimePoint now) {
  ready_.withdraw(withdraw);
  std::vector<AttemptId> recalled;
  bool may_move = false;
  for (const auto& [job, tasks] : withdraw.tasks) {
    allocations_.for_each_of(job, tasks, [&](Allocation& allocation) {
      if (allocation.phase == Allocation::Phase::queued) {
        successors_.withdraw(allocation);
        recalled.push_back(allocation.attempt.id);
        const auto* ready = ready_.find(allocation.attempt.task.job);
        if (!withdraw.running.stop && ready != nullptr &&
            (ready->options().origin || ready->options().spread))
          may_move = true;
      }
      attempts_.apply(allocation, withdraw.running, now);
    });
  }
  // A task that moves to another instance must be sure not to have started here.
  successors_.await_recall(withdraw.serial, std::move(recalled), now,
                           may_move ? endless : Successors::recall_patience);
}

void Allocator::on_verdicts(const Verdicts& verdicts, TimePoint now) {
  for (const auto worker : verdicts.admitted) workers_.admit(worker);
  attempts_.on_verdicts(verdicts, now);
}

void Allocator::on_proposal(Proposal& proposal, TimePoint now) {
  proposals_.place(proposal, now);
  for (const auto worker : proposal.recalls) {
    if (auto* orders = sessions_.find_orders(worker)) orders->recall = true;
  }
}

void Allocator::on_output_stored(const OutputStored& stored) {
  for (const auto& receipt : stored.receipts) {
    if (auto* orders = sessions_.find_orders(receipt.worker)) orders->receipts.push_back(receipt);
  }
}

void Allocator::on_hello(Hello& hello, TimePoint now, Outbox& out) {
  if (hello.worker.is_slice && sessions_.refuses_shared_session(hello, out)) return;
  if (workers_.find(hello.worker.id) == nullptr) {
    const auto newcomer = membership_.consider(hello, now, out);
    if (!newcomer) return;
    // The same worker may have just left. A batch lists joins first, so that news must go ahead.
    send_news(now, out);
    membership_.join(*newcomer, now, out);
  }
  membership_.on_hello(hello, now, out);
  policy_seat_.on_hello(hello);
}

void Allocator::on_report(WorkerId worker, Report& report, TimePoint now, Outbox& out) {
  if (report.presence == Report::Presence::gone && workers_.site().is_child()) {
    membership_.on_goodbye(worker, report.session, now, out);
    return;
  }
  if (!membership_.accept_report(worker, report, now, out)) return;
  for (auto& chunk : report.output) news_.attempt_printed(std::move(chunk));
  if (report.cache) workers_.on_cache_changed(worker, std::move(*report.cache));
  tenancy_.on_report(worker, report, now);
  for (const auto& [attempt, use] : report.uses) allocations_.note_use(attempt, worker, use);
  for (const auto attempt : report.vacated) attempts_.on_vacated(worker, attempt, now);
  for (auto& exit : report.exits) {
    // A worker knows this actor's clock only to within the time that a message takes.
    exit.result.end = std::min(exit.result.end, now);
    if (const auto* ended = attempts_.on_exit(worker, exit, now))
      successors_.take_over(*ended, worker, exit, now);
  }
  for (const auto attempt : report.returned) successors_.take_back(attempt);
  for (const auto& wanted : report.wants) input_.on_wanted(wanted, now, out);
  if (report.policy_result) policy_seat_.on_process_ended(worker, *report.policy_result);
  membership_.on_presence(worker, report.presence, now, out);
}

void Allocator::on_disconnected(const Disconnected& event, TimePoint now, Outbox& out) {
  if (event.peer.role == Role::worker) {
    membership_.on_disconnected(WorkerId{event.peer.id}, event.certainly_dead, now, out);
  } else if (event.peer.role == Role::client) {
    input_.on_client_gone(event.peer);
    steps_.on_client_gone(event.peer);
    barriers_.on_client_gone(event.peer,
                             [&](AttemptId id) { return allocations_.find(id) != nullptr; });
  }
}

WorkerList Allocator::answer(const ListWorkers& request, TimePoint now) const {
  auto list = list_workers(request, sessions_, workers_, allocations_, health_, slices_, now);
  for (auto& row : list.rows) {
    if (row.info.ends != never) row.ends = wall_clock_.at(row.info.ends);
  }
  return list;
}

Load Allocator::answer(const GetLoad& request) const {
  return describe_load(request, sessions_, workers_, allocations_);
}

Demand Allocator::demand() {
  auto demand = ready_.demand();
  const auto [owed, borrowed] = tenancy_.lender().wanted();
  for (const auto* list : {&owed, &borrowed}) {
    for (const auto& [request, count] : *list) demand.groups.emplace_back(request, count);
  }
  return demand;
}

Done Allocator::set_slices(SetSlices& request, TimePoint now) {
  slices_.set_sizes(std::move(request), now);
  Done done{.tasks = slices_.settle(now)};
  if (slices_.awaits_a_worker()) done.warnings.emplace_back("a worker has yet to join");
  return done;
}

void Allocator::on_terms(LeaseTerms& terms, TimePoint now, Outbox& out) {
  tenancy_.on_terms(std::move(terms), now);
  membership_.remove_lost_slices(now, out);
}

void Allocator::on_gather(const Caller& caller, Gather& request) {
  const auto id = request.attempt;
  barriers_.on_gather(caller, std::move(request));
  // Some ranks may have ended before this first request, when there was no barrier to tell.
  const auto* allocation = allocations_.find(id);
  if (allocation == nullptr) return;
  for (std::size_t rank = 0; rank < allocation->ranks.size(); ++rank) {
    if (allocation->ranks.has_ended(rank)) barriers_.on_node_ended(id, rank);
  }
}

void Allocator::deliver_input(TimePoint now) {
  for (auto& input : input_.take_deliveries(now)) {
    const auto* allocation = allocations_.find(input.place.attempt);
    if (allocation == nullptr) continue;
    // Only rank 0 reads the standard input.
    if (auto* orders = sessions_.find_orders(allocation->attempt.parts[0].worker))
      orders->input.push_back(std::move(input));
  }
}

void Allocator::send_news(TimePoint now, Outbox& out) {
  // The policy hears of a bad worker in the same message as of the room that its failures freed.
  health_review_.review_if_due(now, out);
  if (attempts_.unrecorded() <= most_unrecorded_) {
    news_.send_changes(health_.warnings(), now, out);
  } else {
    news_.hold_back_changes(now);
  }
  news_.send_progress(out);
}

}  // namespace rota::resource
