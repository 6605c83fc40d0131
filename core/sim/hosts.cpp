#include "core/sim/hosts.hpp"

#include "core/model/assert.hpp"
#include "core/model/errors.hpp"
#include "core/sim/timing.hpp"

namespace rota::sim {
namespace {

WorkerId id_of_host(std::size_t index) { return WorkerId{(index + 1) << sibling_bits}; }

}  // namespace

ReplayHosts::ReplayHosts(const std::vector<WorkerInfo>& workers, TimePoint now)
    : alarms_(workers.size()) {
  for (std::size_t index = 0; index < workers.size(); ++index) {
    worker::Hardware hardware{.info = workers[index]};
    hardware.info.id = id_of_host(index);
    hosts_.emplace_back(std::move(hardware), worker::ids_after(id_of_host(index), 1));
    Envelope connected{.message = Connected{}};
    hand_over(index, connected, now);
  }
}

void ReplayHosts::deliver(Envelope& envelope, TimePoint now) {
  // No message is lost in a replay, and heartbeats would be most of its work.
  if (auto* welcome = std::get_if<Welcome>(&envelope.message))
    welcome->worker_settings.heartbeat = 2 * end_of_time.time_since_epoch();
  hand_over(index_of(WorkerId{envelope.to.id}), envelope, now);
}

void ReplayHosts::advance(TimePoint now) {
  while (next_end() <= now) {
    const auto rank = ends_.extract(ends_.begin()).value().second;
    const auto task = running_.extract(rank).mapped();
    Envelope event{
        .from = {Role::launcher},
        .message = FromKeeper{
            rank.second, Result{.outcome = task.outcome, .end = now, .ran = now - task.start}}};
    hand_over(rank.first, event, now);
  }
  while (const auto host = alarms_.take_due(now)) {
    Outbox out{Address::of(id_of_host(*host))};
    alarms_.set(*host, hosts_[*host].on_idle(now, out));
    drain(*host, out, now);
  }
}

void ReplayHosts::hand_over(std::size_t host, Envelope& envelope, TimePoint now) {
  Outbox out{Address::of(id_of_host(host))};
  hosts_[host].on_message(envelope, now, out);
  alarms_.set(host, now);
  drain(host, out, now);
}

void ReplayHosts::drain(std::size_t host, Outbox& out, TimePoint now) {
  for (auto& envelope : out.envelopes()) {
    if (const auto* order = std::get_if<ToKeeper>(&envelope.message)) {
      on_order(host, *order, now);
    } else if (envelope.to.role == Role::resource) {
      mail_.push_back(std::move(envelope));
    }
  }
}

void ReplayHosts::on_order(std::size_t host, const ToKeeper& order, TimePoint now) {
  const Rank rank{host, order.attempt};
  handle(
      order.order,
      [&](const Spawn& spawn) {
        ROTA_ASSERT(!spawn.successor);  // The policy of a replay queues none.
        const auto limit = spawn.request.limit;
        const auto end = end_of_run(now, std::min(spawn.runtime, limit));
        running_[rank] = {.start = now,
                          .end = end,
                          .outcome = spawn.runtime > limit ? Outcome::timeout : Outcome::exited};
        ends_.emplace(end, rank);
      },
      [&](const Terminate&) {
        const auto found = running_.find(rank);
        if (found == running_.end() || found->second.end <= now) return;
        ends_.erase({std::exchange(found->second.end, now), rank});
        ends_.emplace(now, rank);
        found->second.outcome = Outcome::stopped;
      });
}

}  // namespace rota::sim
