#include "core/resource/allocator.hpp"

#include <algorithm>
#include <utility>

namespace rota::resource {

using namespace std::chrono_literals;

void Allocator::on_message(Envelope& envelope, TimePoint now, Outbox& out) {
  now_ = now;
  if (begun_) {
    dispatch(envelope, out);
  } else if (auto* begin = std::get_if<Begin>(&envelope.message)) {
    on_begin(*begin);
    for (auto& early : std::exchange(early_, {})) dispatch(early, out);
  } else {
    early_.push_back(std::move(envelope));
  }
}

void Allocator::dispatch(Envelope& envelope, Outbox& out) {
  handle_as<Role::resource>(
      envelope.message, [&](Offer& offer) { on_offer(offer); },
      [&](const Withdraw& withdraw) { on_withdraw(withdraw); },
      [&](const Verdicts& verdicts) { on_verdicts(verdicts); },
      [&](const Retune& retune) { on_settings(retune.settings); },
      [&](const Status&) { probing_ = false; }, [&](const Halt& halt) { on_halt(halt.mode); },
      [&](Proposal& proposal) { on_proposal(proposal); },
      [&](Hello& hello) { on_hello(hello, out); },
      [&](Report& report) { on_report(WorkerId{envelope.from.id}, report, out); },
      [&](const Disconnected& event) { on_disconnected(event, out); },
      [&](const SetDrained& request) { on_set_drained(envelope.caller(), request); },
      [&](const ResizeAllocation& request) { on_regrant(request); },
      [&](SetSlices& shape) {
        on_reshape(shape);
        drop_lost_slices(out);
        out.reply(envelope.caller(), Done{settle_slices(), absent_workers()});
      },
      [&](const CheckAttempt& question) {
        out.send(Role::file_server, CheckAttempt{question.number,
                                                 {},
                                                 honours(question.warrant),
                                                 other_ranks_of(question.warrant.attempt)});
      },
      [&](Gather& request) { on_gather(envelope.caller(), request); },
      [&](const ListWorkers& request) { out.reply(envelope.caller(), list_workers(request)); },
      [&](const GetDemand&) { out.reply(envelope.caller(), ready_.demand()); },
      [&](Input& input) { input_.on_input(input, envelope.from, out); },
      [&](const OutputStored& stored) {
        for (const auto& receipt : stored.receipts) {
          if (auto* worker = find(receipt.worker)) orders_for(*worker).receipts.push_back(receipt);
        }
      });
}

TimePoint Allocator::on_idle(TimePoint now, Outbox& out) {
  if (!begun_) return never;
  now_ = now;
  const bool watches = worker_timeout_ != endless;
  if (watches && (now >= last_check_ + terms_.heartbeat || now < last_check_))
    time_out_workers(out);
  if (awaited_ == 0 && !std::exchange(recovered_, true)) progress_.recovered = true;
  if (unsettled_) settle_slices();
  for (auto& input : input_.take_deliveries(now)) {
    const auto* allocation = find(input.place.attempt);
    auto* worker = allocation != nullptr ? find(allocation->attempt.parts[0].worker) : nullptr;
    if (worker != nullptr) orders_for(*worker).input.push_back(std::move(input));
  }
  barriers_.answer(out);
  send_news(out);
  const auto deadline = acknowledge_withdrawals(out);
  advance_halt(out);
  send_orders(out);
  return std::min({deadline, health_.next_review(),
                   watches && !workers_.empty() ? last_check_ + terms_.heartbeat : never});
}

void Allocator::give_counts(Activity& to) {
  add_sums(to.starts, std::exchange(starts_, {}));
  add_sums(to.placements, std::exchange(placements_, {}));
  to.account.delays.add(std::exchange(delays_, {}));
}

void Allocator::on_begin(Begin& begin) {
  begun_ = true;
  folder_ = begin.folder;
  path_ = begin.path;
  on_settings(begin.settings);
  for (auto& info : begin.workers) {
    auto& worker = add_worker(std::move(info));
    worker.admitted = worker.awaited = true;
    worker.last_alive = begin.last_alive == TimePoint{} ? now_ : std::min(begin.last_alive, now_);
    ++awaited_;
    announce(worker);
  }
  // These hold their resources until their workers say otherwise.
  for (auto& attempt : begin.running) {
    auto& allocation = remember(std::move(attempt), Phase::launched);
    hold_resources(allocation.attempt, 1);
    changes_.events.emplace_back(Allocated{allocation.attempt});
    for (const auto& part : std::vector{allocation.attempt.parts}) {
      if (find(part.worker) == nullptr) {
        end_part(allocation, part.worker, {.outcome = Outcome::lost, .end = now_});
      }
    }
  }
  if (begin.shape) on_reshape(*begin.shape);
}

void Allocator::on_settings(const Settings& settings) {
  set_overcommit(settings.mem_overcommit_milli());
  worker_timeout_ = settings.duration("worker-timeout", 60s);
  const WorkerSettings terms{std::min(longest_heartbeat, worker_timeout_ / 4),
                             settings.number("output-limit")};
  if (std::exchange(terms_, terms) == terms) return;
  last_check_ = now_;
  for (auto& [id, worker] : workers_) {
    worker.last_heard = now_;  // Its silence so far was within the old terms.
    orders_for(worker).terms = terms;
  }
}

void Allocator::on_offer(Offer& offer) {
  seen_ = offer.serial;
  for (auto& offered : offer.jobs) {
    auto* job = ready_.add(offered, offer.serial);
    if (job == nullptr || offered.tasks.empty()) continue;
    // The offer may have crossed the news that one of its tasks has started.
    for (auto entry = by_task_.lower_bound({{offered.id, offered.tasks.front()}, {}});
         entry != by_task_.end() && entry->first.job == offered.id &&
         entry->first.position < offered.tasks.ranges().back().end;
         ++entry) {
      const auto position = entry->first.position;
      auto& allocation = *find(entry->second);
      if (offered.tasks.contains(position) && !allocation.discarded &&
          allocation.attempt.number == job->number_of(position)) {
        job->take(position);
        allocation.withdrawn = false;
      }
    }
  }
  for (const auto job : offer.retired) {
    ready_.retire(job);
    health_.retire(job);
    input_.retire(job);
  }
}

void Allocator::on_withdraw(const Withdraw& withdraw) {
  seen_ = withdraw.serial;
  PendingWithdrawal pending{withdraw.serial, {}, now_ + recall_patience};
  for (const auto& [id, tasks] : withdraw.tasks) {
    if (auto* job = ready_.find(id)) job->tasks -= tasks;
    for (auto entry = by_task_.lower_bound({{id, 0}, {}});
         entry != by_task_.end() && entry->first.job == id; ++entry) {
      if (!tasks.contains(entry->first.position)) continue;
      auto& allocation = *find(entry->second);
      if (allocation.phase == Phase::lent) {
        allocation.withdrawn = true;
        orders_for(*find(allocation.attempt.parts[0].worker)).recall = true;
        pending.loans.push_back(entry->second);
      }
      if (withdraw.stop) stop(allocation);
      if (withdraw.limit) set_limit(allocation, *withdraw.limit);
    }
  }
  withdrawals_.push_back(std::move(pending));
}

TimePoint Allocator::acknowledge_withdrawals(Outbox& out) {
  const auto is_lent = [&](AttemptId attempt) {
    const auto* allocation = find(attempt);
    return allocation != nullptr && allocation->phase == Phase::lent;
  };
  for (; !withdrawals_.empty(); withdrawals_.pop_front()) {
    const auto& next = withdrawals_.front();
    if (now_ < next.deadline && std::ranges::any_of(next.loans, is_lent)) return next.deadline;
    next.caller ? out.reply(*next.caller, Done{}) : out.send(Role::queue, Withdrawn{next.serial});
  }
  return never;
}

void Allocator::on_verdicts(const Verdicts& verdicts) {
  for (const auto id : verdicts.admitted) {
    if (auto* worker = find(id)) {
      worker->admitted = true;
      announce(*worker);
    }
  }
  for (const auto attempt : verdicts.permitted) {
    auto* allocation = find(attempt);
    if (allocation != nullptr && allocation->phase == Phase::gated) {
      launch(*allocation, std::exchange(allocation->program, {}));
    }
  }
  for (const auto attempt : verdicts.discarded) {
    if (auto* allocation = find(attempt)) {
      allocation->discarded = true;
      stop(*allocation);
    }
  }
  for (const auto attempt : verdicts.recorded) {
    const auto* allocation = find(attempt);
    if (allocation == nullptr || allocation->phase != Phase::finished) continue;
    for (const auto& part : allocation->attempt.parts) {
      if (auto* worker = find(part.worker)) orders_for(*worker).recorded.push_back(attempt);
    }
    forget(attempt);
  }
}

void Allocator::on_gather(const Caller& caller, Gather& request) {
  const auto id = request.attempt;
  barriers_.on_gather(caller, std::move(request));
  auto* allocation = find(id);
  for (std::size_t rank = 0; allocation != nullptr && rank < allocation->done.size(); ++rank) {
    if (allocation->done[rank]) barriers_.on_node_ended(id, rank);
  }
}

void Allocator::on_halt(StopMode mode) {
  halting_ = mode;
  for (auto& [id, worker] : workers_) announce(worker);
  if (mode != StopMode::requeue) return;
  for (auto& [id, allocation] : allocations_) stop(allocation);
}

void Allocator::advance_halt(Outbox& out) {
  if (!halting_ || halted_) return;
  if (*halting_ != StopMode::keep_running) {
    if (!allocations_.empty()) return;
    for (auto& [id, worker] : workers_) {
      if (worker.in_session && !std::exchange(worker.dismissed, true)) {
        orders_for(worker).dismissed = true;
      }
    }
    if (!workers_.empty()) return;
  }
  halted_ = true;
  out.send(Role::queue, Halted{});
}

void Allocator::send_orders(Outbox& out) {
  for (const auto id : with_orders_) {
    auto* worker = find(id);
    if (worker == nullptr || !std::exchange(worker->has_orders, false)) continue;
    auto orders = std::exchange(worker->orders, {});
    if (!worker->in_session) continue;  // Its next `Hello` shows what it has missed.
    orders.session = worker->session;
    orders.sequence = worker->sent.take();
    out.send(Address::of(id), std::move(orders));
  }
  with_orders_.clear();
}

void Allocator::send_news(Outbox& out) {
  review_health(out);
  if (!changes_.events.empty()) changes_.since = std::min(changes_.since, now_);
  if (!changes_.events.empty() && unrecorded_ <= most_unrecorded_) {
    changes_.warnings = health_.warnings();
    out.send(Role::policy, std::exchange(changes_, {}));
  }
  if (!progress_.joined.empty() || !progress_.started.empty() || !progress_.output.empty() ||
      !progress_.ended.empty() || !progress_.left.empty() || !progress_.regranted.empty() ||
      progress_.recovered) {
    out.send(Role::queue, std::exchange(progress_, {}));
  }
}

}  // namespace rota::resource
