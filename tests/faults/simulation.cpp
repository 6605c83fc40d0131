#include "tests/faults/simulation.hpp"

#include <fmt/format.h>

#include "core/model/text.hpp"
#include "core/worker/host.hpp"
#include "tests/faults/operator.hpp"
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
    world_.settings_of_a_child = [this] { return random_settings(); };
    world_.has_policy_moved = [this] { return dice_.one_in(2); };
    client_ = add_client(1, /*awaits_children=*/true);
    if (is_tree_) {
      operators_client_ = add_client(2, /*awaits_children=*/false);
      operator_.emplace(world_, dice_, *operators_client_);
    }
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
    if (operator_) operator_->keep_deployed();
    for (auto count = is_tree_ ? dice_.from(1, 10) : 0; count > 0; --count)
      world_.at(random_time(), [this] { disturb_a_child(); });
    for (auto count = dice_.from(3, 9); count > 0; --count)
      world_.at(random_time(), [this] { submit_somewhere(); });
    for (auto count = dice_.from(0, 8); count > 0; --count)
      world_.at(random_time(), [this] { user_->change_a_job(); });
    if (dice_.one_in(2)) world_.at(random_time(), [this] { switch_preset(); });
    for (auto count = dice_.from(1, 12); count > 0; --count)
      world_.at(random_time(), [this] { inject_fault(); });
    if (clock_dice_.one_in(3)) schedule_clock_steps();
    world_.run_for(fault_period);

    world_.set_network_faults({});
    world_.run_until([&] { return client_->is_done(); }, world_.now() + 5min);
    world_.run_for(4s);       // This lets late copies of a `retry` arrive.
    await_replies(*client_);  // A purge may have come due meanwhile, and its child must not go.
    if (operator_) take_tree_down();
    await_the_end();
    // This lets late messages arrive, and a worker that was given up return and stop what it ran.
    world_.run_for(10s);
    if (operator_) take_tree_down();
    await_the_end();
    await_the_last_slices();
    observed_.job_entries = world_.job_entries();
    observed_.has_a_steady_clock_moved = world_.has_a_steady_clock_moved();
    if (dice_.one_in(2)) world_.crash_scheduler();
    world_.start_scheduler();
    read_records("/");
    if (operator_) {
      for (const auto& child : operator_->children()) read_records(child.path());
    }
    client_->ask([]() -> Message { return ListWorkers{}; },
                 [this](Message& reply) {
                   for (const auto& worker : expect_reply<WorkerList>(reply).rows)
                     observed_.cpus_left_allocated += worker.allocated.cpus_milli;
                 });
    await_replies(*client_);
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
                                    "multilevel", "flow", "fair", "adaptive"}),
                       {{"worker-timeout", observed_.workers_may_be_lost ? "2s" : "1h"}});
  }
  TimePoint random_time() {
    return world_.now() + 1us * dice_.from(0, fault_period.count() / dice_.among({1, 4}));
  }
  Duration random_length() { return 1ms * dice_.from(0, dice_.among({20, 500, 5000})); }
  Address some_worker() {
    return workers_[static_cast<std::size_t>(dice_.from(0, std::ssize(workers_) - 1))];
  }

  RetryingClient* add_client(std::uint64_t id, bool awaits_children) {
    auto client = std::make_unique<RetryingClient>(Address{Role::client, id}, awaits_children);
    auto* added = client.get();
    world_.add({{Role::client, id}}, std::move(client));
    return added;
  }

  void add_worker() {
    const auto number = observed_.cpus_by_worker.size() + 1;
    const WorkerId id{number << sibling_bits};
    const auto cpus = observed_.cpus_by_worker[number] = dice_.from(2, 4) * whole;
    const auto disk_bytes = observed_.has_inputs ? dice_.from(1, 2) * smallest_disk_bytes : 0;
    const auto address = workers_.emplace_back(Address::of(id));
    world_.add({{Role::launcher, address.id}},
               std::make_unique<Keepers>(address, dice_, observed_));
    worker::Hardware hardware{
        {.id = id,
         .name = "w" + std::to_string(number),
         .capacity = {.cpus_milli = cpus, .mem_bytes = 4_gb, .disk_bytes = disk_bytes},
         .can_pin = true,
         .cpus = {0, 1, 2, 3}}};
    auto host = std::make_unique<worker::Host>(std::move(hardware), worker::ids_after(id, 1));
    hosts_[address.id] = host.get();
    world_.add({address}, std::move(host));
  }

  void submit_somewhere() {
    if (!operator_ || dice_.one_in(3)) {
      user_->submit("/", /*takes_large_tasks=*/true);
      return;
    }
    const auto& children = operator_->children();
    const auto& child = children[static_cast<std::size_t>(dice_.from(0, std::ssize(children) - 1))];
    user_->submit(child.path(), child.takes_large_tasks);
  }

  void disturb_a_child() {
    const auto running = world_.descendants();
    if (running.empty()) return;
    const auto instance = running[static_cast<std::size_t>(dice_.from(0, std::ssize(running) - 1))];
    const auto kind = dice_.from(1, 10);
    if (kind <= 3) {
      world_.crash_scheduler(instance);
    } else if (kind == 4) {
      world_.freeze(
          {{dice_.among({Role::queue, Role::journal, Role::policy, Role::resource})}, instance},
          random_length());
    } else if (kind == 5) {
      world_.post_to({{Role::queue}, instance},
                     Stop{dice_.among({StopMode::drain, StopMode::requeue})});
    } else {
      operator_->change_a_child();
    }
  }

  void await_replies(const RetryingClient& client) {
    if (!world_.run_until([&] { return client.is_done(); }, world_.now() + 5min))
      throw Error("an instance does not answer");
  }

  /// Traces the workers and the unfinished jobs of the instance and its descendants.
  void trace_what_is_left(const std::string& instance) {
    const auto ask = [&](const Message& request) {
      Message answer;
      operators_client_->ask([&] { return request; }, [&](Message& reply) { answer = reply; },
                             instance);
      await_replies(*operators_client_);
      return answer;
    };
    const auto workers = ask(ListWorkers{});
    for (const auto& worker : std::get<WorkerList>(workers).rows) {
      world_.trace(fmt::format("left in {}: worker {} is {}, with {} of {}", instance,
                               worker.info.name, worker.state, resources_text(worker.allocated),
                               resources_text(worker.info.capacity)));
    }
    const auto tasks =
        ask(ListTasks{.states = {State::pending, State::held, State::running}, .fold = true});
    for (const auto& row : std::get<TaskList>(tasks).rows) {
      const auto why = std::get<Explanations>(ask(Explain{.tasks = {row.id}})).list.at(0);
      world_.trace(fmt::format("left in {}: job {} ({}{}, {}) is {}: {} {}", instance,
                               row.id.text(), row.name, row.options->spread ? ", spread" : "",
                               request_text(row.options->request), name_of(row.state),
                               name_of(why.reason), why.parent ? raw(why.parent->why) : -1));
      world_.trace(fmt::format(
          "left in {}: it asks for {}, lacks [{}] and avoids [{}]; closed [{}], ending [{}]",
          instance, request_text(why.request ? *why.request : row.options->request),
          fmt::join(why.lacking, " "), fmt::join(why.avoided_workers, " "),
          fmt::join(why.closed_workers, " "), why.ending_worker));
      if (row.options->child && !row.options->child->has_command)
        trace_what_is_left(path_below(instance, row.options->child->name));
    }
  }

  /// Each child goes once it has done its work, because others may need the room that it holds.
  void take_tree_down() {
    const auto repair_at = world_.now() + 30s;
    const auto deadline = world_.now() + 10min;
    while (
        operator_->retire_idle_children([this](const auto& path) { user_->release_all(path); })) {
      await_replies(*operators_client_);
      await_replies(*client_);
      world_.run_for(700ms);
      // A child that has only the bad worker left runs nothing but rare trials there.
      if (world_.now() > repair_at) observed_.is_bad_worker_repaired = true;
      if (world_.now() <= deadline) continue;
      if (world_.trace) trace_what_is_left("/");
      throw Error("a child's tasks are left unfinished");
    }
    await_replies(*operators_client_);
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
      observed_.has_root_crashed = true;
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
      for (auto& process : observed_.processes) {
        if (process.worker == worker.id >> sibling_bits && !process.end)
          process.end = world_.now().time_since_epoch().count();
      }
      std::erase(workers_, worker);
      add_worker();
    }
  }

  /// Runs until every job of the root has ended.
  void await_the_end() {
    const auto repair_at = world_.now() + 1min;
    // A job on two workers may need the bad one, which gets ever rarer trials.
    const bool may_need_bad_worker =
        std::ranges::any_of(observed_.jobs, [](const auto& job) { return job.nodes > 1; });
    for (const auto deadline = world_.now() + 5min; world_.now() < deadline;) {
      Status status;
      client_->ask([]() -> Message { return GetStatus{}; },
                   [&](Message& reply) { status = expect_reply<Status>(reply); });
      await_replies(*client_);
      if (status.tasks.unfinished() == 0) return;
      world_.run_for(100ms);
      if (may_need_bad_worker && world_.now() > repair_at) observed_.is_bad_worker_repaired = true;
      // A copy of a `hold` may have arrived after its `release`.
      if (status.tasks[State::held] > 0) user_->release_all("/");
    }
  }

  /// A slice waits for its child without a limit, so one that nobody answers would stay for good.
  void await_the_last_slices() {
    const auto has_slices = [this](Address worker) {
      return hosts_.at(worker.id)->slice_count() > 0;
    };
    if (!world_.run_until([&] { return std::ranges::none_of(workers_, has_slices); },
                          world_.now() + 10s))
      throw Error("a slice outlasts its child");
  }

  void read_records(const std::string& instance) {
    client_->ask(
        []() -> Message { return ListTasks{.portions = false}; },
        [this, instance](Message& reply) {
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
              const auto interruption =
                  attempt.result ? attempt.result->interruption : Interruption{};
              task.attempts.push_back(
                  {.id = has_exited && !attempt.result->message.empty()
                             ? std::stoull(attempt.result->message)
                             : raw(attempt.id),
                   .outcome =
                       attempt.result ? std::string{name_of(attempt.result->outcome)} : "running",
                   .exit_code = attempt.result ? attempt.result->exit_code : 0,
                   .in_child = in_child,
                   .start = attempt.start.time_since_epoch().count(),
                   .limit = attempt.request.limit.count(),
                   .run_time = attempt.result ? (attempt.result->end - attempt.start).count() : 0,
                   .interruption = std::string{name_of(interruption.cause)},
                   .preempted_by = raw(interruption.for_job)});
            }
            client_->ask([id = row.id]() -> Message { return ReadOutput{id}; },
                         [this, nth = observed_.tasks.size() - 1](Message& page) {
                           for (const auto& piece : expect_reply<OutputPage>(page).pieces) {
                             if (const auto* text = std::get_if<OutputPage::Text>(&piece))
                               observed_.tasks[nth].output += text->bytes;
                             if (const auto* close = std::get_if<OutputPage::Close>(&piece))
                               observed_.tasks[nth].is_output_cut = close->cut_bytes > 0;
                           }
                         },
                         instance);
          }
        },
        instance);
    client_->ask([]() -> Message { return GetStatus{}; },
                 [this](Message& reply) {
                   const auto& status = expect_reply<Status>(reply);
                   for (const auto state : all_states)
                     observed_.totals[std::string{name_of(state)}] +=
                         status.tasks[state] - status.in_portions[state];
                 },
                 instance);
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
  RetryingClient* client_ = nullptr;
  std::optional<User> user_;
  RetryingClient* operators_client_ = nullptr;
  std::optional<Operator> operator_;
  std::vector<Address> workers_;
  std::map<std::uint64_t, const worker::Host*> hosts_;
};

}  // namespace

SeedResult run_seed(unsigned seed, Trace trace) { return Simulation{seed}.run(std::move(trace)); }

}  // namespace rota::test
