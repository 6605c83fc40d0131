#include "core/resource/policy_seat.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/model/text.hpp"

namespace rota::resource {
namespace {

/// Nothing is scheduled while the chosen slice has yet to join the new epoch.
constexpr Duration longest_wait_for_host = std::chrono::seconds{3};

}  // namespace

void PolicySeat::on_hello(const Hello& hello) {
  if (hello.worker.id == place_.slice) session_ = std::max(session_, hello.session);
}

void PolicySeat::on_process_ended(WorkerId worker, const Result& result) {
  if (worker == place_.slice && ordered_in_session_) result_ = result;
}

TimePoint PolicySeat::advance(TimePoint now, Outbox& out) {
  // A child that is stopping starts nothing more, and so needs no policy.
  if (!place_.wants_a_worker || has_ended_epoch_ || workers_.are_all_closed()) return never;
  return place_.slice == WorkerId{} ? look_for_worker(now, out) : watch_host(now, out);
}

bool PolicySeat::can_host(const Worker& worker) const {
  return workers_.is_open_to_children(worker) && !worker.info.emulated &&
         !sessions_.is_dismissed(worker.info.id);
}

TimePoint PolicySeat::look_for_worker(TimePoint now, Outbox& out) {
  // The next epoch would not wait for the workers that have yet to report.
  if (!workers_.have_recovered()) return never;
  if (now < place_.stays_until) return place_.stays_until;
  auto wake = never;
  const WorkerInfo* largest = nullptr;
  for (const auto& [name, id] : workers_.by_name()) {
    const auto& worker = workers_.at(id);
    if (!can_host(worker) || worker.info.capacity.cpus_milli == 0) continue;
    const auto pause = place_.not_before.find(name);
    if (pause != place_.not_before.end() && now < pause->second) {
      wake = std::min(wake, pause->second);
    } else if (largest == nullptr ||
               worker.info.capacity.cpus_milli > largest->capacity.cpus_milli) {
      largest = &worker.info;
    }
  }
  if (largest == nullptr) return wake;
  end_epoch("the policy moves to worker " + printable(largest->name),
            {.to = largest->id, .worker_name = largest->name}, out);
  return never;
}

TimePoint PolicySeat::watch_host(TimePoint now, Outbox& out) {
  const auto* host = workers_.find(place_.slice);
  const bool is_usable = host != nullptr && can_host(*host);
  if (result_) {
    PolicyMove move{.has_failed = true};
    if (result_->outcome == Outcome::exited || result_->outcome == Outcome::signalled)
      move.exit_status = result_->exit_code;
    end_epoch(fmt::format("the policy's process ended with status {}{}{}", result_->exit_code,
                          result_->message.empty() ? "" : ": ", printable(result_->message)),
              std::move(move), out);
  } else if (ordered_in_session_) {
    if (!is_usable || *ordered_in_session_ != session_)
      end_epoch("the policy's worker has gone, or is drained", {}, out);
  } else if (is_usable) {
    ordered_in_session_ = session_;
    sessions_.orders_for(place_.slice).policy = place_.address;
  } else {
    start_deadline_ = std::min(start_deadline_, now + longest_wait_for_host);
    if (host != nullptr && now < start_deadline_) return start_deadline_;
    end_epoch("the policy's worker has not joined again", {.has_failed = true}, out);
  }
  return never;
}

void PolicySeat::end_epoch(std::string why, PolicyMove move, Outbox& out) {
  has_ended_epoch_ = true;
  out.send(
      Role::process,
      Quit{.status = Quit::restart, .message = std::move(why), .policy_move = std::move(move)});
}

}  // namespace rota::resource
