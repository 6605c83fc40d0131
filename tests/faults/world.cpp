#include "tests/faults/world.hpp"

#include <fmt/core.h>

#include "actors/queue/journal.hpp"
#include "core/messages/screening.hpp"
#include "core/model/errors.hpp"
#include "core/queue/queue.hpp"
#include "core/resource/inventory.hpp"
#include "tests/support/scenario.hpp"
#include "transport/wire.hpp"

namespace rota::test {
namespace {

constexpr std::array scheduler_roles{Role::queue, Role::journal, Role::policy, Role::resource};

bool is_peer(const Address& address) {
  return address.role == Role::worker || address.role == Role::client;
}

std::string name_of(const Address& address) {
  constexpr std::array names{"queue", "policy", "resource", "metrics", "family", "worker",
                             "child", "client", "journal",  "keepers", "process"};
  return names.at(raw(address.role)) + (address.id > 0 ? " " + std::to_string(address.id) : "");
}

}  // namespace

World::World(Dice& dice, const Path& folder, Settings settings)
    : dice_(dice), folder_(folder), settings_(std::move(settings)) {}

void World::note(const std::string& text) const {
  if (trace) trace(fmt::format("{:.6f} {}", in_seconds(now_.time_since_epoch() - 1h), text));
}

void World::at(TimePoint time, std::function<void()> event) {
  events_.emplace(std::max(time, now_), std::move(event));
}

bool World::run_until(const std::function<bool()>& condition, TimePoint deadline) {
  while (!condition()) {
    if (events_.empty() || events_.begin()->first > deadline) {
      now_ = deadline;
      return false;
    }
    auto event = events_.extract(events_.begin());
    now_ = event.key();
    event.mapped()();
  }
  return true;
}

void World::with_node(Address address, TimePoint time, Step step) {
  const auto target = nodes_.find(address);
  if (target == nodes_.end()) return;
  at(time, [this, address, life = target->second.life, step = std::move(step)]() mutable {
    const auto found = nodes_.find(address);
    if (found == nodes_.end() || found->second.life != life) return;
    auto& node = found->second;
    if (node.is_frozen) return node.put_off.push_back(std::move(step));
    take_step(address, node, step);
  });
}

void World::take_step(Address address, Node& node, const Step& step) {
  Outbox out{address};
  step(node, out);
  for (auto& envelope : out.envelopes()) send(std::move(envelope));
}

void World::wake_at(Address address, TimePoint time) {
  if (time >= nodes_.at(address).wake) return;
  nodes_.at(address).wake = time;
  with_node(address, time, [this, address, time](Node& node, Outbox& out) {
    if (node.wake != time) return;
    node.wake = never;
    wake_at(address, std::max(node.machine->on_idle(now_, out), now_ + 2us));
  });
}

void World::deliver_at(TimePoint time, Envelope envelope) {
  const auto to = envelope.to;
  with_node(to, time, [this, envelope = std::move(envelope)](Node& node, Outbox& out) mutable {
    fingerprint_ = fingerprint_ * 1'000'003 + envelope.message.index() +
                   static_cast<std::uint64_t>(now_.time_since_epoch().count());
    if (trace)
      note(fmt::format("{} -> {}: kind {}", name_of(envelope.from), name_of(envelope.to),
                       envelope.message.index()));
    node.machine->on_message(envelope, now_, out);
    wake_at(envelope.to, now_ + 2us * dice_.from(0, 100));
  });
}

void World::send(Envelope envelope) {
  if (const auto* notice = std::get_if<Notice>(&envelope.message))
    note(name_of(envelope.from) + ": " + notice->text);
  if (envelope.to.role == Role::launcher) envelope.to.id = envelope.from.id;
  const bool is_local = envelope.from.role == Role::launcher || envelope.to.role == Role::launcher;

  const bool crosses = !is_local && (is_peer(envelope.from) || is_peer(envelope.to));
  if (envelope.to.role == Role::process || envelope.to.role == Role::family) return;
  const auto chance = [&](std::int64_t percent) { return dice_.from(1, 100) <= percent; };
  auto& last = last_arrival_[{envelope.from, envelope.to}];
  last = std::max(
      last, now_ + 2us * dice_.from(5, chance(weather_.late_percent) && !is_local ? 20'000 : 300));
  if (!crosses) return deliver_at(last, std::move(envelope));

  if (partitioned_.contains(envelope.from) || partitioned_.contains(envelope.to) ||
      chance(weather_.loss_percent)) {
    return note(fmt::format("lost {} -> {}: kind {}", name_of(envelope.from), name_of(envelope.to),
                            envelope.message.index()));
  }
  if (const auto fault = fault_in(envelope); !fault.empty())
    throw Error("a good message was screened out: " + std::string{fault});
  const auto frame = to_frame(envelope);
  const auto late = [&] { return last + 2us * dice_.from(0, 1'500'000); };
  deliver_at(chance(weather_.late_percent) ? late() : last, from_frame(frame));
  if (chance(weather_.repeat_percent)) deliver_at(late(), from_frame(frame));
}

void World::add(Address address, std::unique_ptr<Machine> machine) {
  nodes_[address] = {std::move(machine), ++lives_};
  wake_at(address, now_);
  if (is_peer(address)) connect(address);
}

void World::connect(Address peer) {
  if (has_scheduler() && !partitioned_.contains(peer))
    deliver_at(now_ + 2us * dice_.from(0, 100'000), {peer, peer, 0, Connected{}});
}

void World::remove(Address worker, bool noticed) {
  note("killed " + name_of(worker));
  nodes_.erase(worker);
  nodes_.erase({Role::launcher, worker.id});
  if (noticed)
    deliver_at(now_ + 2ms, {{Role::process}, {Role::resource}, 0, Disconnected{worker, true}});
}

void World::start_scheduler() {
  if (has_scheduler()) return;
  note("started the scheduler");
  auto journal = std::make_unique<Journal>(
      folder_, settings_, [this](const UsePreset& change) { settings_ = change.settings; });
  auto recovery = journal->recover(epoch_);
  epoch_ = recovery.epoch;
  add({Role::journal}, std::move(journal));
  add({Role::policy}, std::make_unique<Policy>(built_plugins()));
  add({Role::resource}, std::make_unique<Inventory>());
  add({Role::queue}, std::make_unique<Queue>(std::move(recovery), settings_, Site{}));
  for (const auto& entry : nodes_) {
    if (is_peer(entry.first)) connect(entry.first);
  }
}

void World::crash_scheduler() {
  if (!has_scheduler()) return;
  note("killed the scheduler");
  for (const auto role : scheduler_roles) nodes_.erase({role});
  for (const auto& entry : nodes_) {
    // One whose machine has lost power closes no socket.
    if (is_peer(entry.first) && !dice_.one_in(4))
      deliver_at(now_, {entry.first, entry.first, 0, Disconnected{}});
  }
}

void World::freeze(Address address, Duration length) {
  const auto found = nodes_.find(address);
  if (found == nodes_.end() || std::exchange(found->second.is_frozen, true)) return;
  note(fmt::format("froze {} for {:.3f} s", name_of(address), in_seconds(length)));
  at(now_ + length, [this, address, life = found->second.life] {
    const auto node = nodes_.find(address);
    if (node == nodes_.end() || node->second.life != life) return;
    node->second.is_frozen = false;
    for (auto& step : std::exchange(node->second.put_off, {}))
      take_step(address, node->second, step);
  });
}

void World::set_partitioned(Address peer, bool is_cut) {
  note((is_cut ? "cut off " : "reconnected ") + name_of(peer));
  if (!is_cut) {
    if (partitioned_.erase(peer) > 0) connect(peer);
    return;
  }
  partitioned_.insert(peer);
  if (dice_.one_in(2)) deliver_at(now_, {peer, peer, 0, Disconnected{}});
  if (dice_.one_in(2))
    deliver_at(now_, {{Role::process}, {Role::resource}, 0, Disconnected{peer, false}});
}

}  // namespace rota::test
