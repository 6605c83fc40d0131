#include "tests/faults/world.hpp"

#include <cxxabi.h>
#include <fmt/core.h>
#include <sys/resource.h>

#include <csignal>

#include "actors/journal/journal.hpp"
#include "actors/tree/child_folders.hpp"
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
  return names.at(raw(address.role)) +
         (address.role == Role::worker
              ? fmt::format(" {}.{}", address.id >> sibling_bits, address.id % (1U << sibling_bits))
              : "") +
         (instance > 0 ? fmt::format(" of child {:04x}", instance % 0x10000) : "");
}

/// Returns the address of the node that takes the messages for that address.
Address node_for(Address address) {
  if (address.role == Role::worker) address.id = address.id >> sibling_bits << sibling_bits;
  return address;
}

std::string kind_of(const Message& message) {
  const auto* mangled = std::visit([](const auto& kind) { return typeid(kind).name(); }, message);
  const std::unique_ptr<char, void (*)(void*)> demangled{
      abi::__cxa_demangle(mangled, nullptr, nullptr, nullptr), std::free};
  std::string name{demangled.get()};
  name.erase(0, name.rfind(':') + 1);
  if (const auto* control = std::get_if<Control>(&message))
    name += fmt::format(" (verb {}, job {})", raw(control->verb), raw(control->jobs.at(0).job));
  if (const auto* submit = std::get_if<Submit>(&message)) name += " (" + submit->token + ")";
  return name;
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

/// Stands in for the process of a child's scheduler.
class World::ChildProcess : public actors::SchedulerProcess {
 public:
  ChildProcess(World& world, std::uint64_t instance)
      : world_(world), instance_(instance), status_(world.instances_.at(instance).exit_status) {}

  std::optional<Exit> poll() override {
    return *status_ ? std::optional{Exit{.status = **status_}} : std::nullopt;
  }
  void let_go() override { kill(); }
  void kill() override {
    if (*status_ || world_.is_ending_) return;
    world_.at(world_.now_ + 1ms * world_.dice_.from(0, 20),
              [&world = world_, instance = instance_, status = status_] {
                if (!*status) world.end_scheduler(instance, 1);
              });
  }

 private:
  World& world_;
  std::uint64_t instance_;
  std::shared_ptr<std::optional<int>> status_;
};

World::~World() {
  is_ending_ = true;
  nodes_.clear();
}

World::World(Dice& dice, const Path& folder, Settings settings) : dice_(dice) {
  instances_.emplace(0, Instance{os::Folder{folder}, std::move(settings), {.folder = folder}});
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
  for (auto& envelope : out.envelopes()) send(node_address, std::move(envelope));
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
  const NodeAddress to{node_for(envelope.to), instance};
  with_node(to, time, [this, to, envelope = std::move(envelope)](Node& node, Outbox& out) mutable {
    fingerprint_ = fingerprint_ * 1'000'003 + envelope.message.index() +
                   static_cast<std::uint64_t>(now_.time_since_epoch().count());
    if (trace)
      note(fmt::format(
          "{} -> {}: {}",
          name_of({envelope.from, is_of_the_scheduler(envelope.from.role) ? envelope.from.id : 0}),
          name_of({envelope.to, to.instance}), kind_of(envelope.message)));
    if (on_delivery) on_delivery(instances_.at(to.instance).site, envelope);
    node.machine->on_message(envelope, now_ + node.clock_lead, out);
    wake_at(to, now_ + 2us * dice_.from(0, 100));
  });
}

void World::post_to(NodeAddress node_address, Message message) {
  deliver_at(now_, node_address.instance,
             {{Role::process}, node_address.address, 0, std::move(message)});
}

std::uint64_t World::pass_between_instances(std::uint64_t instance, Envelope& envelope) {
  auto& [from, to, request, message] = envelope;
  auto& sender = instances_.at(instance);
  if (to.role == Role::child) {
    const auto child = to.id;
    const auto& relay = std::get<Relay>(message);
    from = relay.client;
    to = {Role::child_router};
    instances_.at(child).relayed_clients.insert(from);
    return child;
  }
  if (sender.relayed_clients.contains(to)) {
    envelope = {{Role::child, instance},
                {Role::child_router},
                0,
                Relay{{}, to, transport::to_frame(envelope)}};
    return sender.parent;
  }
  const bool is_foreign = is_of_the_scheduler(to.role) && to.id != 0;
  if (!is_foreign && to.role != Role::worker) return instance;
  if (is_of_the_scheduler(from.role)) from.id = instance;
  if (!is_foreign) return 0;
  const auto target = std::exchange(to.id, 0);
  return target == raw(root_instance) ? 0 : target;
}

void World::send(NodeAddress sender, Envelope envelope) {
  const auto instance = sender.instance;
  const NodeAddress from{envelope.from, instance};
  if (on_send) on_send(instances_.at(instance).site, envelope);
  if (const auto* notice = std::get_if<Notice>(&envelope.message))
    note(name_of(from) + ": " + notice->text);
  if (is_one_of<Quit>(envelope.message) && instance > 0) {
    at(now_ + 5ms, [this, instance, status = instances_.at(instance).exit_status] {
      if (!*status) end_scheduler(instance, 0);
    });
  }
  if (envelope.to.role == Role::process) return;
  if (envelope.to.role == Role::launcher) envelope.to.id = envelope.from.id;
  const bool is_local = envelope.from.role == Role::launcher || envelope.to.role == Role::launcher;
  const auto target = pass_between_instances(instance, envelope);
  const bool crosses =
      !is_local && (is_peer(sender.address) || (target == 0 && is_peer(envelope.to)));
  const auto chance = [&](std::int64_t percent) { return dice_.from(1, 100) <= percent; };
  auto& last = last_arrival_[{sender, {node_for(envelope.to), target}}];
  last = std::max(
      last,
      now_ + 2us * dice_.from(5, chance(network_faults_.late_percent) && !is_local ? 20'000 : 300));
  if (!crosses) {
    deliver_at(last, target, std::move(envelope));
    return;
  }

  if (partitioned_.contains(sender.address) || partitioned_.contains(node_for(envelope.to)) ||
      chance(network_faults_.loss_percent)) {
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

void World::remove(NodeAddress worker, bool noticed) {
  note("killed " + name_of(worker));
  nodes_.erase(worker);
  nodes_.erase({{Role::launcher, worker.address.id}, worker.instance});
  if (!noticed) return;
  deliver_at(now_ + 2ms, worker.instance,
             {{Role::process}, {Role::resource}, 0, Disconnected{worker.address, true}});
}

std::unique_ptr<actors::SchedulerProcess> World::start_child(std::uint64_t parent,
                                                             const ChildRow& row) {
  const auto above = instances_.at(parent).site;
  actors::prepare_child_folder(above, instances_.at(0).folder.path(), row);
  const auto folder = os::Folder{above.folder}.child(row.job);
  const auto info = *actors::ChildInfo::read(folder);
  const auto number = raw(row.id().number_below(above.instance));
  ROTA_ASSERT(!has_scheduler(number));
  const auto known = instances_.find(number);
  auto settings = known != instances_.end() ? known->second.settings : settings_of_a_child();
  instances_.erase(number);
  const auto status = std::make_shared<std::optional<int>>();
  instances_.emplace(number, Instance{.folder = os::Folder{folder.path()},
                                      .settings = std::move(settings),
                                      .site = {.folder = folder.path(),
                                               .path = info.path,
                                               .size = ChildSize{info.job.request, info.elasticity},
                                               .instance = InstanceId{number},
                                               .parent = above.instance,
                                               .job = row.job,
                                               .has_command = info.has_command.value_or(false)},
                                      .id = row.id(),
                                      .parent = parent,
                                      .exit_status = status});
  if (wall_clock_lead_ != Duration{}) has_a_steady_clock_moved_ = true;
  at(now_ + 1ms * dice_.from(1, dice_.among({30, 30, 1000})), [this, number, status] {
    if (!*status) start_scheduler(number);
  });
  return std::make_unique<ChildProcess>(*this, number);
}

std::vector<std::uint64_t> World::descendants() const {
  std::vector<std::uint64_t> running;
  for (const auto& [number, instance] : instances_) {
    if (number > 0 && has_scheduler(number)) running.push_back(number);
  }
  return running;
}

void World::start_scheduler(std::uint64_t instance) {
  if (has_scheduler(instance)) return;
  auto& state = instances_.at(instance);
  note("started " + name_of({{Role::queue}, instance}) + " at " + state.site.path);
  auto journal = std::make_unique<actors::Journal>(
      state.folder, state.settings,
      [&state](const UsePreset& change) { state.settings = change.settings; });
  auto recovery = journal->recover(state.epoch);
  state.epoch = recovery.epoch;
  add({{Role::journal}, instance},
      std::make_unique<JournalOnDisk>(std::move(journal), is_disk_stalled_));
  add({{Role::policy}, instance}, std::make_unique<policy::Policy>(built_plugins()));
  add({{Role::resource}, instance},
      std::make_unique<resource::Allocator>(
          resource::Allocator::usual_most_unrecorded,
          resource::PolicyPlace{.holdings_before = std::exchange(handed_over_[instance], {})}));
  add({{Role::child_router}, instance},
      std::make_unique<actors::ChildRouter>(
          state.folder, state.site.path,
          [this, instance](const ChildRow& row) { return start_child(instance, row); }));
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
  if (instance > 0)
    deliver_at(now_ + 2us * dice_.from(0, 5'000), state.parent,
               {{Role::child, instance}, {Role::child_router}, 0, ChildHello{state.id}});
}

void World::crash_scheduler(std::uint64_t instance) {
  if (has_scheduler(instance)) end_scheduler(instance, signal_exit_base + SIGKILL);
}

void World::end_scheduler(std::uint64_t instance, int status) {
  note("ended " + name_of({{Role::queue}, instance}));
  auto& state = instances_.at(instance);
  if (state.exit_status) *state.exit_status = status;
  for (const auto& [number, child] : instances_) {
    if (number > 0 && child.parent == instance && !*child.exit_status) end_scheduler(number, 1);
  }
  if (instance > 0 && has_scheduler(instance) && has_policy_moved()) {
    const auto& allocator = *nodes_.at({{Role::resource}, instance}).machine;
    handed_over_[instance] = dynamic_cast<const resource::Allocator&>(allocator).holdings();
  }
  for (const auto role : scheduler_roles) nodes_.erase({{role}, instance});
  for (const auto& [node_address, node] : nodes_) {
    // A scheduler whose machine has lost power closes no socket, so some peers are not told.
    if (node_address.instance == instance && is_peer(node_address.address) && !dice_.one_in(4))
      post_to(node_address, Disconnected{});
  }
  if (instance == 0) return;
  post_to({{Role::child_router}, state.parent}, Disconnected{{Role::child, instance}});
  post_to({{Role::child_router}, state.parent}, CheckSchedulers{});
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
  is_disk_stalled_ = is_stalled;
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
  if (!is_cut) {
    if (partitioned_.erase(peer) > 0) connect({peer});
    return;
  }
  partitioned_.insert(peer);
  if (dice_.one_in(2)) post_to({peer}, Disconnected{});
  if (dice_.one_in(2)) post_to({{Role::resource}}, Disconnected{peer, false});
}

}  // namespace rota::test
