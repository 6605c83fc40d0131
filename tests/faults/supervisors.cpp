#include "tests/faults/supervisors.hpp"

#include "actors/tree/records.hpp"
#include "core/model/assert.hpp"
#include "core/worker/worker.hpp"

namespace rota::test {
namespace {

std::string option_in(const Spawn& spawn, const std::string& name) {
  const auto start = spawn.command.find("--" + name + "=") + name.size() + 3;
  return spawn.command.substr(start, spawn.command.find('\0', start) - start);
}

}  // namespace

Supervisors::Supervisors(World& world, Dice& dice, faults::Observations& observed)
    : world_(world), dice_(dice), observed_(observed) {
  world.on_quit = [this](NodeAddress node_address) { on_quit(node_address); };
}

bool Supervisors::on_order(Address machine, const ToKeeper& order) {
  const auto* spawn = std::get_if<Spawn>(&order.order);
  if (spawn != nullptr && spawn->supervises) begin(machine, order.attempt, *spawn);
  if (const auto* terminating = std::get_if<Terminate>(&order.order)) {
    for (auto& rank : ranks_) {
      if (rank.machine == machine && rank.attempt == order.attempt && !rank.has_ended)
        terminate(rank, terminating->at_once);
    }
  }
  return instances_.contains(order.attempt);
}

void Supervisors::begin(Address machine, AttemptId attempt, const Spawn& spawn) {
  const ChildId id{JobId{std::stoul(option_in(spawn, "job"))},
                   static_cast<std::uint32_t>(std::stoul(option_in(spawn, "attempt")))};
  const auto [entry, is_new] = instances_.try_emplace(attempt, instances_.size() + 1);
  const auto instance = entry->second;
  const auto path = option_in(spawn, "path");
  if (is_new)
    world_.add_child(
        instance, id,
        {.listen = "here", .path = path, .slice = spawn.request, .attempt = id.attempt});
  const WorkerId worker{1000 + ranks_.size()};
  auto& rank = ranks_.emplace_back(Rank{.machine = machine,
                                        .attempt = attempt,
                                        .job = id.job,
                                        .is_first = option_in(spawn, "rank") == "0",
                                        .worker = {Address::of(worker), instance}});
  if (ended_.contains(instance)) {
    end(rank, Outcome::exited);
    return;
  }
  if (rank.is_first) {
    // A real attempt has a folder of its own. Here they share one, so an earlier attempt must end.
    for (auto& other : ranks_) {
      if (&other != &rank && other.is_first && other.job == id.job && !other.has_ended)
        end(other, Outcome::lost);
    }
    const auto folder = world_.folder_of(id.job);
    std::filesystem::create_directories(folder.path());
    actors::ChildInfo{{id.job, Path{path}.filename(), "", spawn.request, id.attempt}, path}.write(
        folder);
    world_.start_scheduler(instance);
  }
  auto keepers = std::make_unique<Keepers>(rank.worker, machine, dice_, observed_);
  rank.keepers = keepers.get();
  world_.add({{Role::launcher, raw(worker)}, instance}, std::move(keepers));
  world_.add(rank.worker,
             std::make_unique<worker::Worker>(worker::Hardware{{.id = worker,
                                                                .name = option_in(spawn, "name"),
                                                                .capacity = spawn.request.each,
                                                                .can_pin = true,
                                                                .cpus = spawn.cpus,
                                                                .is_slice = true}}));
}

void Supervisors::terminate(Rank& rank, bool at_once) {
  if (at_once || (!rank.is_first && rank.keepers == nullptr)) {
    end(rank, Outcome::stopped);
    return;
  }
  if (std::exchange(rank.terminated, true)) return;
  world_.post_to(rank.worker, Leave{});
  if (!rank.is_first) return;
  world_.start_scheduler(rank.worker.instance);
  world_.post_to({{Role::queue}, rank.worker.instance}, Stop{});
}

void Supervisors::on_quit(NodeAddress node_address) {
  for (auto& rank : ranks_) {
    if (rank.has_ended) continue;
    const bool worker_quit = rank.worker == node_address;
    const bool scheduler_quit = node_address.address.role == Role::queue && rank.is_first &&
                                rank.worker.instance == node_address.instance;
    if (scheduler_quit || (worker_quit && rank.terminated && !rank.is_first)) {
      end(rank, Outcome::stopped);
    } else if (worker_quit) {
      end_worker(rank);
    }
  }
}

void Supervisors::end_worker(Rank& rank) {
  if (rank.keepers == nullptr) return;
  std::exchange(rank.keepers, nullptr)->die(world_.now());
  world_.remove(rank.worker, true);
}

void Supervisors::end(Rank& rank, Outcome outcome) {
  rank.has_ended = true;
  end_worker(rank);
  if (rank.is_first) {
    ended_.insert(rank.worker.instance);
    world_.crash_scheduler(rank.worker.instance);
    // A child on another machine would have had no time to hand its records over.
    if (outcome == Outcome::lost && dice_.one_in(2))
      std::filesystem::remove_all(world_.folder_of(rank.job).path());
  }
  world_.post_to({rank.machine},
                 FromKeeper{rank.attempt, Result{.outcome = outcome, .end = world_.now()}});
}

void Supervisors::on_machine_killed(Address machine) {
  for (auto& rank : ranks_) {
    if (rank.machine == machine && !rank.has_ended) end(rank, Outcome::lost);
  }
}

Supervisors::Rank* Supervisors::first_of(std::uint64_t instance) {
  const auto found = std::ranges::find_if(ranks_, [&](const Rank& rank) {
    return rank.is_first && rank.worker.instance == instance && !rank.has_ended && !rank.terminated;
  });
  return found == ranks_.end() ? nullptr : &*found;
}

std::optional<std::uint64_t> Supervisors::some_child() {
  std::vector<std::uint64_t> running;
  for (const auto& [attempt, instance] : instances_) {
    if (first_of(instance) != nullptr) running.push_back(instance);
  }
  if (running.empty()) return std::nullopt;
  return running[static_cast<std::size_t>(dice_.from(0, std::ssize(running) - 1))];
}

void Supervisors::restart(std::uint64_t instance) {
  if (first_of(instance) != nullptr) world_.start_scheduler(instance);
}

void Supervisors::lose(std::uint64_t instance) { end(not_null(first_of(instance)), Outcome::lost); }

}  // namespace rota::test
