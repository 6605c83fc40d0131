#include "tests/faults/world.hpp"

#include <cxxabi.h>
#include <fmt/core.h>
#include <sys/resource.h>

#include <csignal>

#include "actors/journal/journal.hpp"
#include "actors/tree/child_router.hpp"
#include "core/messages/screening.hpp"
#include "core/model/errors.hpp"
#include "core/queue/queue.hpp"
#include "core/resource/allocator.hpp"
#include "tests/support/scenario.hpp"
#include "transport/wire.hpp"

namespace rota::test {
namespace {

constexpr std::array scheduler_roles{Role::queue, Role::journal, Role::policy, Role::resource,
                                     Role::child_router};

bool is_peer(const Address& address) {
  return address.role == Role::worker || address.role == Role::client;
}

std::string name_of(const NodeAddress& node_address) {
  const auto& [address, instance] = node_address;
  constexpr std::array names{"queue",        "policy",      "resource", "metrics",
                             "child router", "file server", "worker",   "child",
                             "client",       "journal",     "keepers",  "process"};
  static_assert(names.size() == raw(Role::process) + 1, "each role needs a name");
  return names.at(raw(address.role)) + (address.id > 0 ? " " + std::to_string(address.id) : "") +
         (instance > 0 ? " of child " + std::to_string(instance) : "");
}

std::string kind_of(const Message& message) {
  const auto* mangled = std::visit([](const auto& kind) { return typeid(kind).name(); }, message);
  const std::unique_ptr<char, void (*)(void*)> demangled{
      abi::__cxa_demangle(mangled, nullptr, nullptr, nullptr), std::free};
  const std::string name{demangled.get()};
  return name.substr(name.rfind(':') + 1);
}

/// Wraps a journal whose disk takes no write while `is_stalled` is set.
class JournalOnDisk : public Machine {
 public:
  JournalOnDisk(std::unique_ptr<actors::Journal> journal, const bool& is_stalled)
      : journal_(std::move(journal)), is_stalled_(is_stalled) {}

  void on_message(Envelope& envelope, TimePoint now, Outbox& out) override {
    const NoWrites guard{is_stalled_};
    journal_->on_message(envelope, now, out);
  }
  TimePoint on_idle(TimePoint now, Outbox& out) override {
    const NoWrites guard{is_stalled_};
    return journal_->on_idle(now, out);
  }
  void on_wall_clock_set(WallClock clock) override { journal_->on_wall_clock_set(clock); }
  void check_invariants() const override { journal_->check_invariants(); }

 private:
  /// While one is in force, the kernel fails each of this process's writes to a file.
  class NoWrites {
   public:
    explicit NoWrites(bool is_in_force) : is_in_force_(is_in_force) {
      if (!is_in_force) return;
      std::ignore = std::signal(SIGXFSZ, SIG_IGN);
      getrlimit(RLIMIT_FSIZE, &before_);
      const rlimit none{0, before_.rlim_max};
      setrlimit(RLIMIT_FSIZE, &none);
    }
    NoWrites(const NoWrites&) = delete;
    NoWrites& operator=(const NoWrites&) = delete;
    ~NoWrites() {
      if (is_in_force_) setrlimit(RLIMIT_FSIZE, &before_);
    }

   private:
    bool is_in_force_;
    rlimit before_{};
  };

  std::unique_ptr<actors::Journal> journal_;
  const bool& is_stalled_;
};

}  // namespace

World::World(Dice& dice, const Path& folder, Settings settings) : dice_(dice) {
  instances_.emplace(0, Instance{os::Folder{folder}, std::move(settings)});
}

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

void World::run_for(Duration length) {
  run_until([] { return false; }, now_ + length);
}

void World::with_node(NodeAddress node_address, TimePoint time, Step step) {
  const auto target = nodes_.find(node_address);
  if (target == nodes_.end()) return;
  at(time, [this, node_address, incarnation = target->second.incarnation,
            step = std::move(step)]() mutable {
    const auto found = nodes_.find(node_address);
    if (found == nodes_.end() || found->second.incarnation != incarnation) return;
    auto& node = found->second;
    if (node.is_frozen) {
      node.deferred.push_back(std::move(step));
    } else {
      take_step(node_address, node, step);
    }
  });
}

void World::take_step(NodeAddress node_address, Node& node, const Step& step) {
  Outbox out{node_address.address};
  step(node, out);
  node.machine->check_invariants();
  for (auto& envelope : out.envelopes()) send(node_address.instance, std::move(envelope));
}

void World::wake_at(NodeAddress node_address, TimePoint time) {
  if (time >= nodes_.at(node_address).wake) return;
  nodes_.at(node_address).wake = time;
  with_node(node_address, time, [this, node_address, time](Node& node, Outbox& out) {
    if (node.wake != time) return;
    node.wake = never;
    const auto wanted = node.machine->on_idle(now_ + node.clock_lead, out);
    if (wanted != never) wake_at(node_address, std::max(wanted - node.clock_lead, now_ + 2us));
  });
}

void World::deliver_at(TimePoint time, std::uint64_t instance, Envelope envelope) {
  const NodeAddress to{envelope.to, instance};
  with_node(to, time, [this, to, envelope = std::move(envelope)](Node& node, Outbox& out) mutable {
    fingerprint_ = fingerprint_ * 1'000'003 + envelope.message.index() +
                   static_cast<std::uint64_t>(now_.time_since_epoch().count());
    if (trace)
      note(fmt::format("{} -> {}: {}", name_of({envelope.from}), name_of(to),
                       kind_of(envelope.message)));
    if (to.instance == 0 && on_delivery) on_delivery(envelope);
    node.machine->on_message(envelope, now_ + node.clock_lead, out);
    wake_at(to, now_ + 2us * dice_.from(0, 100));
  });
}

void World::post_to(NodeAddress node_address, Message message) {
  deliver_at(now_, node_address.instance,
             {{Role::process}, node_address.address, 0, std::move(message)});
}

std::uint64_t World::pass_between_instances(std::uint64_t instance, Envelope& envelope) {
  if (envelope.to.role == Role::child) {
    envelope.from = parent_as_client;
    return std::exchange(envelope.to, {Role::child_router}).id;
  }
  if (instance == 0 || envelope.to != parent_as_client) return instance;
  envelope = {{Role::child, instance},
              {Role::child_router},
              0,
              Relay{{}, parent_as_client, transport::to_frame(envelope)}};
  return 0;
}

void World::send(std::uint64_t instance, Envelope envelope) {
  const NodeAddress from{envelope.from, instance};
  if (instance == 0 && on_send) on_send(envelope);
  if (const auto* notice = std::get_if<Notice>(&envelope.message))
    note(name_of(from) + ": " + notice->text);
  if (is_one_of<Quit>(envelope.message) && instance > 0)
    at(now_ + 1ms, [this, from] { on_quit(from); });
  if (envelope.to.role == Role::process) return;
  if (envelope.to.role == Role::launcher) envelope.to.id = envelope.from.id;
  const bool is_local = envelope.from.role == Role::launcher || envelope.to.role == Role::launcher;

  const auto target = pass_between_instances(instance, envelope);
  const bool crosses = target != instance || (instance == 0 && !is_local &&
                                              (is_peer(envelope.from) || is_peer(envelope.to)));
  const auto chance = [&](std::int64_t percent) { return dice_.from(1, 100) <= percent; };
  auto& last = last_arrival_[{{envelope.from, instance}, {envelope.to, target}}];
  last = std::max(
      last,
      now_ + 2us * dice_.from(5, chance(network_faults_.late_percent) && !is_local ? 20'000 : 300));
  if (!crosses) {
    deliver_at(last, target, std::move(envelope));
    return;
  }

  if (partitioned_.contains(envelope.from) || partitioned_.contains(envelope.to) ||
      partitioned_.contains({Role::child, target}) || chance(network_faults_.loss_percent)) {
    note(fmt::format("lost {} -> {}: {}", name_of(from), name_of({envelope.to, target}),
                     kind_of(envelope.message)));
    return;
  }
  if (const auto fault = fault_in(envelope); !fault.empty())
    throw Error("a good message was screened out: " + std::string{fault});
  const auto frame = transport::to_frame(envelope);
  const auto late = [&] { return last + 2us * dice_.from(0, 1'500'000); };
  deliver_at(chance(network_faults_.late_percent) ? late() : last, target,
             transport::from_frame(frame));
  if (chance(network_faults_.repeat_percent))
    deliver_at(late(), target, transport::from_frame(frame));
}

void World::add(NodeAddress node_address, std::unique_ptr<Machine> machine) {
  nodes_[node_address] = {.machine = std::move(machine), .incarnation = ++last_incarnation_};
  wake_at(node_address, now_);
  if (is_peer(node_address.address)) connect(node_address);
}

void World::connect(NodeAddress peer) {
  if (has_scheduler(peer.instance) && !partitioned_.contains(peer.address))
    deliver_at(now_ + 2us * dice_.from(0, 100'000), peer.instance,
               {peer.address, peer.address, 0, Connected{}});
}

void World::connect_child(std::uint64_t instance) {
  const Address child{Role::child, instance};
  if (has_scheduler(instance) && !partitioned_.contains(child))
    deliver_at(now_ + 2us * dice_.from(0, 50'000), 0,
               {child, {Role::child_router}, 0, ChildHello{instances_.at(instance).id}});
}

void World::remove(NodeAddress worker, bool noticed) {
  note("killed " + name_of(worker));
  nodes_.erase(worker);
  nodes_.erase({{Role::launcher, worker.address.id}, worker.instance});
  if (!noticed) return;
  deliver_at(now_ + 2ms, worker.instance,
             {{Role::process}, {Role::resource}, 0, Disconnected{worker.address, true}});
  if (worker.instance > 0) instances_.at(worker.instance).dead_workers.push_back(worker.address);
}

void World::add_child(std::uint64_t instance, ChildId id, Site site) {
  instances_.emplace(instance, Instance{.folder = folder_of(id.job),
                                        .settings = instances_.at(0).settings,
                                        .site = std::move(site),
                                        .id = id});
}

void World::start_scheduler(std::uint64_t instance) {
  if (has_scheduler(instance)) return;
  note("started " + name_of({{Role::queue}, instance}));
  auto& state = instances_.at(instance);
  auto journal = std::make_unique<actors::Journal>(
      state.folder, state.settings,
      [&state](const UsePreset& change) { state.settings = change.settings; });
  auto recovery = journal->recover(state.epoch);
  state.epoch = recovery.epoch;
  add({{Role::journal}, instance},
      std::make_unique<JournalOnDisk>(std::move(journal), state.is_disk_stalled));
  add({{Role::policy}, instance}, std::make_unique<policy::Policy>(built_plugins()));
  add({{Role::resource}, instance}, std::make_unique<resource::Allocator>());
  add({{Role::child_router}, instance},
      std::make_unique<actors::ChildRouter>(state.folder, state.site.path));
  add({{Role::queue}, instance},
      std::make_unique<queue::Queue>(std::move(recovery), state.settings, state.site));
  for (const auto role : scheduler_roles)
    nodes_.at({{role}, instance}).clock_lead = wall_clock_lead_;
  if (std::exchange(state.clock_lead, wall_clock_lead_).value_or(wall_clock_lead_) !=
      wall_clock_lead_)
    has_a_steady_clock_moved_ = true;
  for (const auto& [node_address, node] : nodes_) {
    if (node_address.instance == instance && is_peer(node_address.address)) connect(node_address);
  }
  for (const auto& worker : state.dead_workers)
    post_to({{Role::resource}, instance}, Disconnected{worker, true});
  for (const auto& entry : instances_) {
    if (entry.first > 0 && (instance == 0 || entry.first == instance)) connect_child(entry.first);
  }
}

void World::crash_scheduler(std::uint64_t instance) {
  if (!has_scheduler(instance)) return;
  note("killed " + name_of({{Role::queue}, instance}));
  for (const auto role : scheduler_roles) nodes_.erase({{role}, instance});
  for (const auto& [node_address, node] : nodes_) {
    // A scheduler whose machine has lost power closes no socket, so some peers are not told.
    if (node_address.instance == instance && is_peer(node_address.address) && !dice_.one_in(4))
      post_to(node_address, Disconnected{});
    if (instance == 0 && node_address.address.role == Role::queue)
      post_to(node_address, Disconnected{parent_as_client});
  }
  if (instance > 0) post_to({{Role::child_router}}, Disconnected{{Role::child, instance}});
}

void World::freeze(NodeAddress node_address, Duration length) {
  const auto found = nodes_.find(node_address);
  if (found == nodes_.end() || std::exchange(found->second.is_frozen, true)) return;
  note(fmt::format("froze {} for {:.3f} s", name_of(node_address), in_seconds(length)));
  at(now_ + length, [this, node_address, incarnation = found->second.incarnation] {
    const auto node = nodes_.find(node_address);
    if (node == nodes_.end() || node->second.incarnation != incarnation) return;
    node->second.is_frozen = false;
    for (auto& step : std::exchange(node->second.deferred, {}))
      take_step(node_address, node->second, step);
  });
}

void World::set_disk_stalled(bool is_stalled) {
  note(is_stalled ? "the disk has stalled" : "the disk takes writes again");
  instances_.at(0).is_disk_stalled = is_stalled;
}

void World::step_wall_clock(Duration step) {
  note(fmt::format("stepped the wall clock by {:.3f} s", in_seconds(step)));
  wall_clock_lead_ += step;
  for (auto& [node_address, node] : nodes_)
    node.machine->on_wall_clock_set({.lead = wall_clock_lead_ - node.clock_lead});
}

std::size_t World::job_entries() const {
  return dynamic_cast<const queue::Queue&>(*nodes_.at({{Role::queue}}).machine).job_entries();
}

void World::set_partitioned(Address peer, bool is_cut) {
  note((is_cut ? "cut off " : "reconnected ") + name_of({peer}));
  const bool is_child = peer.role == Role::child;
  if (!is_cut) {
    if (partitioned_.erase(peer) == 0) return;
    if (is_child) {
      connect_child(peer.id);
    } else {
      connect({peer});
    }
    return;
  }
  partitioned_.insert(peer);
  if (dice_.one_in(2)) {
    if (is_child) {
      post_to({{Role::queue}, peer.id}, Disconnected{parent_as_client});
    } else {
      post_to({peer}, Disconnected{});
    }
  }
  if (dice_.one_in(2))
    post_to({{is_child ? Role::child_router : Role::resource}}, Disconnected{peer, false});
}

}  // namespace rota::test
