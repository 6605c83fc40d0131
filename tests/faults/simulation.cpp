#include "tests/faults/simulation.hpp"

#include <fmt/core.h>

#include "core/worker/worker.hpp"
#include "tests/faults/supervisors.hpp"
#include "tests/faults/user.hpp"
#include "tests/support/scenario.hpp"
#include "tests/support/shell.hpp"

namespace rota::test {
namespace {

/// Jobs are submitted and faults are injected for this long. Then the cluster is left to settle.
constexpr Duration fault_period = 8s;

/// Runs one seed: it builds the cluster, schedules the user's requests and the faults, and collects
/// the observations.
class Simulation {
 public:
  explicit Simulation(unsigned seed)
      : dice_(seed),
        clock_dice_(~seed),
        is_tree_(has_children(seed)),
        spreads_all_(is_tree_ && dice_.one_in(2)),
        observed_{.workers_may_be_lost = dice_.one_in(2),
                  .children_may_be_stopped = is_tree_,
                  .has_inputs = seed > last_seed_without_inputs},
        world_(dice_, scratch_.path(), random_settings()) {
    if (dice_.one_in(4)) observed_.bad_worker = static_cast<std::uint64_t>(dice_.from(1, 2));
    observed_.is_connected_throughout =
        observed_.bad_worker > 0 && !is_tree_ && !observed_.workers_may_be_lost && !dice_.one_in(3);
  }

  SeedResult run(Trace trace) {
    world_.trace = std::move(trace);
    auto client = std::make_unique<RetryingClient>();
    client_ = client.get();
    world_.add({{Role::client, 1}}, std::move(client));
    const auto spreads = is_tree_ ? User::Spreads::most : User::Spreads::none;
    user_.emplace(world_, dice_, observed_, *client_, spreads_all_ ? User::Spreads::all : spreads);
    world_.start_scheduler();
    for (auto count = dice_.from(2, 4); count > 0; --count) add_worker();
    if (observed_.is_connected_throughout) {
      world_.run_for(2s);  // This lets every worker join.
    } else {
      world_.set_network_faults({.loss_percent = dice_.among({0, 1, 5, 15}),
                                 .repeat_percent = dice_.among({0, 5, 20}),
                                 .late_percent = dice_.among({0, 2, 10})});
    }
    for (auto count = is_tree_ ? dice_.from(1, 3) : 0; count > 0; --count) submit_child();
    for (auto count = is_tree_ ? dice_.from(1, 10) : 0; count > 0; --count)
      world_.at(random_time(), [this] { disturb_a_child(); });
    for (auto count = dice_.from(3, 9); count > 0; --count)
      world_.at(random_time(), [this] { user_->submit(); });
    for (auto count = dice_.from(0, 8); count > 0; --count)
      world_.at(random_time(), [this] { user_->change_a_job(); });
    if (dice_.one_in(2)) world_.at(random_time(), [this] { switch_preset(); });
    for (auto count = dice_.from(1, 12); count > 0; --count)
      world_.at(random_time(), [this] { inject_fault(); });
    if (clock_dice_.one_in(3)) schedule_clock_steps();
    world_.run_for(fault_period);

    world_.set_network_faults({});
    world_.run_until([&] { return client_->is_done(); }, world_.now() + 5min);
    world_.run_for(4s);  // This lets late copies of a `retry` arrive.
    if (spreads_all_) await_the_end(std::ssize(children_));
    // The children are cancelled, because other jobs may need the room that they hold.
    for (const auto child : children_)
      client_->ask(
          [=]() -> Message { return Control{.verb = Verb::cancel, .jobs = {{.job = child}}}; },
          expect_reply<Done>);
    await_the_end(0);
    // This lets late messages arrive, and a worker that was given up return and stop what it ran.
    world_.run_for(10s);
    await_the_end(0);
    observed_.job_entries = world_.job_entries();
    observed_.has_a_steady_clock_moved = world_.has_a_steady_clock_moved();
    if (dice_.one_in(2)) world_.crash_scheduler();
    world_.start_scheduler();
    read_records();
    if (world_.trace) print_observations();
    return {std::move(observed_), world_.fingerprint()};
  }

 private:
  void print_observations() const {
    const auto seconds = [](std::int64_t time) { return in_seconds(Duration{time} - 1h); };
    for (const auto& one : observed_.processes) {
      world_.trace(fmt::format("{} ran as {:x} on worker {} from {:.6f} to {:.6f}, exit code {}",
                               one.task, one.attempt, one.worker, seconds(one.start),
                               seconds(one.end.value_or(0)), one.exit_code.value_or(-1)));
    }
    for (const auto& task : observed_.tasks) {
      for (const auto& attempt : task.attempts)
        world_.trace(
            fmt::format("{} is recorded with {:x}: {}", task.task, attempt.id, attempt.outcome));
    }
  }

  Settings random_settings() {
    return settings_of(dice_.among({"easy", "conservative", "fcfs", "fcfs-relaxed", "htc", "gpu",
                                    "multilevel", "flow"}),
                       {{"worker-timeout", observed_.workers_may_be_lost ? "2s" : "1h"}});
  }
  TimePoint random_time() {
    return world_.now() + 1us * dice_.from(0, fault_period.count() / dice_.among({1, 4}));
  }
  Duration random_length() { return 1ms * dice_.from(0, dice_.among({20, 500, 5000})); }
  Address some_worker() {
    return workers_[static_cast<std::size_t>(dice_.from(0, std::ssize(workers_) - 1))];
  }

  void add_worker() {
    const WorkerId id{observed_.cpus_by_worker.size() + 1};
    const auto cpus = observed_.cpus_by_worker[raw(id)] = dice_.from(2, 4) * whole;
    const auto disk_bytes = observed_.has_inputs ? dice_.from(1, 2) * smallest_disk_bytes : 0;
    const auto address = workers_.emplace_back(Address::of(id));
    world_.add({{Role::launcher, address.id}},
               std::make_unique<Keepers>(NodeAddress{address}, address, dice_, observed_,
                                         [=, this](const ToKeeper& order) {
                                           return supervisors_.on_order(address, order);
                                         }));
    world_.add({address},
               std::make_unique<worker::Worker>(worker::Hardware{
                   {.id = id,
                    .name = "w" + std::to_string(address.id),
                    .capacity = {.cpus_milli = cpus, .mem_bytes = 4_gb, .disk_bytes = disk_bytes},
                    .can_pin = true,
                    .cpus = {0, 1, 2, 3}}}));
  }

  Request size_of_a_child() {
    return {.each = {dice_.among({1_cpus, 1_cpus, 2_cpus})},
            .nodes = dice_.among({1U, 1U, 2U}),
            .limit = endless,
            .grace = 10s,
            .pin = true};
  }

  void submit_child() {
    const auto name = "child" + std::to_string(++children_submitted_);
    const auto options =
        share(JobOptions{.request = size_of_a_child(), .child = share(Nesting{name})});
    client_->ask(
        [=]() -> Message {
          return Submit{.token = name,
                        .jobs = {{name,
                                  {.command = join_words({name}),
                                   .options = options,
                                   .environment = share(Words{})}}}};
        },
        [this](Message& reply) { children_.push_back(expect_reply<Submitted>(reply).first); });
  }

  void disturb_a_child() {
    const auto instance = supervisors_.some_child();
    if (!instance || children_.empty()) return;
    const auto job = children_[static_cast<std::size_t>(dice_.from(0, std::ssize(children_) - 1))];
    const auto kind = dice_.from(1, observed_.workers_may_be_lost ? 10 : 8);
    if (kind <= 2) {
      world_.crash_scheduler(*instance);
      world_.at(world_.now() + random_length(), [=, this] { supervisors_.restart(*instance); });
    } else if (kind == 3) {
      world_.freeze({{dice_.among({Role::queue, Role::journal, Role::policy})}, *instance},
                    random_length() / 4);
    } else if (kind == 4) {
      const Address child{Role::child, *instance};
      world_.set_partitioned(child, true);
      world_.at(world_.now() + random_length(),
                [=, this] { world_.set_partitioned(child, false); });
    } else if (kind <= 7) {
      // The resize is refused if there is no room.
      client_->ask(
          [job, size = size_of_a_child()]() -> Message {
            return Resize{job, size.each, size.nodes};
          },
          [](Message&) {});
    } else if (kind == 8) {
      client_->ask(
          [=]() -> Message { return Control{.verb = Verb::cancel, .jobs = {{.job = job}}}; },
          expect_reply<Done>);
    } else {
      supervisors_.lose(*instance);
    }
  }

  void schedule_clock_steps() {
    observed_.was_wall_clock_set = true;
    for (auto count = clock_dice_.from(1, 3); count > 0; --count) {
      const auto step = clock_dice_.among<Duration>({-15min, -15min, -3s, 3s, 24h});
      world_.at(world_.now() + 1us * clock_dice_.from(0, fault_period.count() / 2),
                [this, step] { world_.step_wall_clock(step); });
    }
  }

  void switch_preset() {
    // The switch may be refused, if the policy is frozen for long.
    client_->ask(
        [settings = random_settings()]() -> Message {
          return UsePreset{{}, settings};
        },
        [](Message&) {});
  }

  void inject_fault() {
    const auto kind = observed_.is_connected_throughout
                          ? dice_.among<std::int64_t>({0, 3, 4})
                          : dice_.from(0, observed_.workers_may_be_lost ? 7 : 5);
    const auto worker = some_worker();
    if (kind == 0) {
      world_.set_disk_stalled(true);
      world_.at(world_.now() + random_length(), [this] { world_.set_disk_stalled(false); });
    } else if (kind <= 2) {
      world_.crash_scheduler();
      world_.at(world_.now() + random_length(), [this] { world_.start_scheduler(); });
    } else if (kind == 3) {
      world_.freeze({{dice_.among({Role::queue, Role::journal, Role::policy, Role::resource})}},
                    random_length());
    } else if (kind == 4) {
      world_.freeze({worker}, random_length());
    } else if (kind == 5) {
      world_.set_partitioned(worker, true);
      world_.at(world_.now() + random_length(),
                [=, this] { world_.set_partitioned(worker, false); });
    } else {
      world_.remove({worker}, dice_.one_in(2));
      supervisors_.on_machine_killed(worker);
      for (auto& process : observed_.processes) {
        if (process.worker == worker.id && !process.end)
          process.end = world_.now().time_since_epoch().count();
      }
      std::erase(workers_, worker);
      add_worker();
    }
  }

  /// Runs until every job has ended, except for the first `children` jobs.
  void await_the_end(std::int64_t children) {
    for (const auto deadline = world_.now() + 5min; world_.now() < deadline;) {
      Status status;
      client_->ask([]() -> Message { return GetStatus{true}; },
                   [&](Message& reply) { status = expect_reply<Status>(reply); });
      if (!world_.run_until([&] { return client_->is_done(); }, deadline + 1min))
        throw Error("the instance does not answer");
      const auto is_over = [&](const Target& jobs) {
        return children > 0 && raw(jobs.last) <= static_cast<std::uint64_t>(children);
      };
      if (std::ranges::all_of(status.unfinished, is_over)) return;
      world_.run_for(100ms);
      // A copy of a `hold` may have arrived after its `release`.
      if (status.tasks[State::held] > 0) user_->release_all();
    }
    if (children > 0) throw Error("spread tasks are left unfinished");
  }

  void read_records() {
    client_->ask(
        []() -> Message { return ListTasks{}; },
        [this](Message& reply) {
          for (const auto& row : expect_reply<TaskList>(reply).rows) {
            auto& task = observed_.tasks.emplace_back(
                faults::Recorded{.job = raw(row.id.job),
                                 .name = row.name,
                                 .task = fmt::format("{}_{}", row.name, row.id.index.value_or(0)),
                                 .state = std::string{name_of(row.state)},
                                 .reason = std::string{name_of(row.reason)}});
            for (const auto& attempt : row.attempts) {
              const bool in_child = !attempt.instance.empty();
              const bool has_exited = attempt.result && attempt.result->outcome == Outcome::exited;
              task.attempts.push_back(
                  {.id = in_child && has_exited ? std::stoull(attempt.result->message)
                                                : raw(attempt.id),
                   .outcome =
                       attempt.result ? std::string{name_of(attempt.result->outcome)} : "running",
                   .exit_code = attempt.result ? attempt.result->exit_code : 0,
                   .in_child = in_child,
                   .start = attempt.start.time_since_epoch().count(),
                   .limit = attempt.request.limit.count(),
                   .run_time = attempt.result ? (attempt.result->end - attempt.start).count() : 0});
            }
            client_->ask([id = row.id]() -> Message { return ReadOutput{id}; },
                         [this, nth = observed_.tasks.size() - 1](Message& page) {
                           for (const auto& piece : expect_reply<OutputPage>(page).pieces) {
                             if (const auto* text = std::get_if<OutputPage::Text>(&piece))
                               observed_.tasks[nth].output += text->bytes;
                             if (const auto* close = std::get_if<OutputPage::Close>(&piece))
                               observed_.tasks[nth].is_output_cut = close->cut_bytes > 0;
                           }
                         });
          }
        });
    client_->ask([]() -> Message { return GetStatus{}; },
                 [this](Message& reply) {
                   for (const auto state : all_states)
                     observed_.totals[std::string{name_of(state)}] =
                         expect_reply<Status>(reply).tasks[state];
                 });
    if (!world_.run_until([&] { return client_->is_done(); }, world_.now() + 1min))
      throw Error("the records cannot be read");
  }

  Dice dice_;
  Dice clock_dice_;
  bool is_tree_;
  bool spreads_all_;
  /// The folder is in memory where possible, because the journal syncs hundreds of times for each
  /// seed.
  Scratch scratch_{"/dev/shm"};
  faults::Observations observed_;
  World world_;
  Supervisors supervisors_{world_, dice_, observed_};
  RetryingClient* client_ = nullptr;
  std::optional<User> user_;
  int children_submitted_ = 0;
  std::vector<JobId> children_;  ///< The children's jobs have the first ids.
  std::vector<Address> workers_;
};

}  // namespace

SeedResult run_seed(unsigned seed, Trace trace) { return Simulation{seed}.run(std::move(trace)); }

}  // namespace rota::test
