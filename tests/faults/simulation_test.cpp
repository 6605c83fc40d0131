// Each seed is a cluster, a workload and a storm of faults. ROTA_SEED=N runs that seed alone, and
// prints all that happens in it.
#include <fmt/core.h>

#include "core/worker/worker.hpp"
#include "os/system.hpp"
#include "tests/faults/nursery.hpp"
#include "tests/faults/user.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/scenario.hpp"
#include "tests/support/shell.hpp"

namespace rota::test {
namespace {

constexpr Duration storm = 8s;
constexpr unsigned seeds_in_a_shard = 125;
constexpr unsigned shards = 12;

/// The shards past the eighth have children, to which most jobs are spread.
bool has_children(unsigned seed) { return (seed - 1) % shards >= 8; }

class Story {
 public:
  explicit Story(unsigned seed)
      : dice_(seed),
        is_tree_(has_children(seed)),
        spreads_all_(is_tree_ && dice_.one_in(2)),
        ledger_{.workers_may_be_lost = dice_.one_in(2), .children_may_be_stopped = is_tree_},
        world_(dice_, scratch_.path(), random_settings()) {
    if (dice_.one_in(4)) ledger_.bad_worker = static_cast<std::uint64_t>(dice_.from(1, 2));
    ledger_.is_connected_throughout =
        ledger_.bad_worker > 0 && !is_tree_ && !ledger_.workers_may_be_lost && !dice_.one_in(3);
  }

  /// Gets all that happens, and at the end all that ran and all that is recorded.
  void trace(std::function<void(const std::string&)> print) { world_.trace = std::move(print); }

  faults::Ledger tell() {
    auto client = std::make_unique<PatientClient>();
    client_ = client.get();
    world_.add({{Role::client, 1}}, std::move(client));
    const auto spreads = is_tree_ ? User::Spreads::most : User::Spreads::none;
    user_.emplace(world_, dice_, ledger_, *client_, spreads_all_ ? User::Spreads::all : spreads);
    world_.start_scheduler();
    for (auto count = dice_.from(2, 4); count > 0; --count) add_worker();
    if (ledger_.is_connected_throughout) {
      world_.run_until([] { return false; }, world_.now() + 2s);  // So that all have joined.
    } else {
      world_.set_weather(
          {dice_.among({0, 1, 5, 15}), dice_.among({0, 5, 20}), dice_.among({0, 2, 10})});
    }
    for (auto count = is_tree_ ? dice_.from(1, 3) : 0; count > 0; --count) nest();
    for (auto count = is_tree_ ? dice_.from(1, 10) : 0; count > 0; --count)
      world_.at(sometime(), [this] { strike_a_child(); });
    for (auto count = dice_.from(3, 9); count > 0; --count)
      world_.at(sometime(), [this] { user_->submit(); });
    for (auto count = dice_.from(0, 8); count > 0; --count)
      world_.at(sometime(), [this] { user_->change_a_job(); });
    if (dice_.one_in(2)) world_.at(sometime(), [this] { switch_preset(); });
    for (auto count = dice_.from(1, 12); count > 0; --count)
      world_.at(sometime(), [this] { strike(); });
    world_.run_until([] { return false; }, world_.now() + storm);

    world_.set_weather({});
    world_.run_until([&] { return client_->is_done(); }, world_.now() + 5min);
    // Other jobs may need the room that children hold.
    world_.run_until([] { return false; }, world_.now() + 4s);  // For late copies of `retry`.
    if (spreads_all_) await_the_end(std::ssize(children_));
    for (const auto child : children_)
      client_->ask(
          [=]() -> Message {
            return Control{Verb::cancel, {{child, {}}}};
          },
          expect_reply<Done>);
    await_the_end(0);
    // Long enough for a worker that was given up to return and stop what it ran, and for late mail.
    world_.run_until([] { return false; }, world_.now() + 10s);
    await_the_end(0);
    ledger_.job_entries = world_.job_entries();
    if (dice_.one_in(2)) world_.crash_scheduler();
    world_.start_scheduler();
    read_records();
    if (world_.trace) print_ledger();
    return std::move(ledger_);
  }

  std::uint64_t fingerprint() const { return world_.fingerprint(); }

 private:
  void print_ledger() const {
    const auto seconds = [](std::int64_t time) { return in_seconds(Duration{time} - 1h); };
    for (const auto& one : ledger_.processes) {
      world_.trace(fmt::format("{} ran as {:x} on worker {} from {:.6f} to {:.6f}, exit code {}",
                               one.task, one.attempt, one.worker, seconds(one.start),
                               seconds(one.end.value_or(0)), one.exit_code.value_or(-1)));
    }
    for (const auto& task : ledger_.tasks) {
      for (const auto& attempt : task.attempts)
        world_.trace(
            fmt::format("{} is recorded with {:x}: {}", task.task, attempt.id, attempt.outcome));
    }
  }

  Settings random_settings() {
    return settings_of(dice_.among({"easy", "conservative", "fcfs", "fcfs-relaxed", "htc", "gpu",
                                    "multilevel", "flow"}),
                       {{"worker-timeout", ledger_.workers_may_be_lost ? "2s" : "1h"}});
  }
  TimePoint sometime() {
    return world_.now() + 1us * dice_.from(0, storm.count() / dice_.among({1, 4}));
  }
  Duration a_while() { return 1ms * dice_.from(0, dice_.among({20, 500, 5000})); }
  Address some_worker() {
    return workers_[static_cast<std::size_t>(dice_.from(0, std::ssize(workers_) - 1))];
  }

  void add_worker() {
    const WorkerId id{ledger_.cpus_by_worker.size() + 1};
    const auto cpus = ledger_.cpus_by_worker[raw(id)] = dice_.from(2, 4) * whole;
    const auto address = workers_.emplace_back(Address::of(id));
    world_.add({{Role::launcher, address.id}},
               std::make_unique<Keepers>(
                   Spot{address}, address, dice_, ledger_,
                   [=, this](const ToKeeper& order) { return nursery_.obey(address, order); }));
    world_.add({address}, std::make_unique<worker::Worker>(
                              worker::Hardware{{.id = id,
                                                .name = "w" + std::to_string(address.id),
                                                .capacity = {cpus, 4_gb},
                                                .can_pin = true,
                                                .cpus = {0, 1, 2, 3}}}));
  }

  Request size_of_a_child() {
    return {{dice_.among({1_cpus, 1_cpus, 2_cpus})}, dice_.among({1U, 1U, 2U}), endless, 10s, true};
  }

  void nest() {
    const auto name = "child" + std::to_string(++nests_);
    const auto options =
        share(JobOptions{.request = size_of_a_child(), .child = share(Nesting{name})});
    client_->ask(
        [=]() -> Message {
          return Submit{
              name, false, false, {{name, {join_words({name}), options, share(Words{}), {}}}}};
        },
        [this](Message& reply) { children_.push_back(expect_reply<Submitted>(reply).first); });
  }

  void strike_a_child() {
    const auto instance = nursery_.some_child();
    if (!instance || children_.empty()) return;
    const auto job = children_[static_cast<std::size_t>(dice_.from(0, std::ssize(children_) - 1))];
    const auto kind = dice_.from(1, ledger_.workers_may_be_lost ? 10 : 8);
    if (kind <= 2) {
      world_.crash_scheduler(*instance);
      world_.at(world_.now() + a_while(), [=, this] { nursery_.restart(*instance); });
    } else if (kind == 3) {
      world_.freeze({{dice_.among({Role::queue, Role::journal, Role::policy})}, *instance},
                    a_while() / 4);
    } else if (kind == 4) {
      const Address child{Role::child, *instance};
      world_.set_partitioned(child, true);
      world_.at(world_.now() + a_while(), [=, this] { world_.set_partitioned(child, false); });
    } else if (kind <= 7) {
      // It is refused if there is no room.
      client_->ask(
          [job, size = size_of_a_child()]() -> Message {
            return Resize{job, size.each, size.nodes};
          },
          [](Message&) {});
    } else if (kind == 8) {
      client_->ask(
          [=]() -> Message {
            return Control{Verb::cancel, {{job, {}}}};
          },
          expect_reply<Done>);
    } else {
      nursery_.lose(*instance);
    }
  }

  void switch_preset() {
    // It may be refused, if the policy is frozen for long.
    client_->ask(
        [settings = random_settings()]() -> Message {
          return UsePreset{{}, settings};
        },
        [](Message&) {});
  }

  void strike() {
    const auto kind = ledger_.is_connected_throughout
                          ? dice_.among<std::int64_t>({0, 3, 4})
                          : dice_.from(0, ledger_.workers_may_be_lost ? 7 : 5);
    const auto worker = some_worker();
    if (kind == 0) {
      world_.set_disk_stalled(true);
      world_.at(world_.now() + a_while(), [this] { world_.set_disk_stalled(false); });
    } else if (kind <= 2) {
      world_.crash_scheduler();
      world_.at(world_.now() + a_while(), [this] { world_.start_scheduler(); });
    } else if (kind == 3) {
      world_.freeze({{dice_.among({Role::queue, Role::journal, Role::policy, Role::resource})}},
                    a_while());
    } else if (kind == 4) {
      world_.freeze({worker}, a_while());
    } else if (kind == 5) {
      world_.set_partitioned(worker, true);
      world_.at(world_.now() + a_while(), [=, this] { world_.set_partitioned(worker, false); });
    } else {
      world_.remove({worker}, dice_.one_in(2));
      nursery_.on_machine_killed(worker);
      for (auto& process : ledger_.processes) {
        if (process.worker == worker.id && !process.end)
          process.end = world_.now().time_since_epoch().count();
      }
      std::erase(workers_, worker);
      add_worker();
    }
  }

  /// Of all but the children, if there may be any.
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
      world_.run_until([] { return false; }, world_.now() + 100ms);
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
            auto& task = ledger_.tasks.emplace_back(faults::Recorded{
                raw(row.id.job), row.name, fmt::format("{}_{}", row.name, row.id.index.value_or(0)),
                std::string{name_of(row.state)}, std::string{name_of(row.reason)}});
            for (const auto& attempt : row.attempts) {
              const bool in_child = !attempt.instance.empty();
              const bool has_exited = attempt.result && attempt.result->outcome == Outcome::exited;
              task.attempts.push_back(
                  {in_child && has_exited ? std::stoull(attempt.result->message) : raw(attempt.id),
                   attempt.result ? std::string{name_of(attempt.result->outcome)} : "running",
                   attempt.result.value_or(Result{}).exit_code, in_child,
                   attempt.start.time_since_epoch().count(), attempt.request.limit.count()});
            }
            client_->ask([id = row.id]() -> Message { return ReadOutput{id}; },
                         [this, nth = ledger_.tasks.size() - 1](Message& page) {
                           for (const auto& piece : expect_reply<OutputPage>(page).pieces) {
                             if (const auto* text = std::get_if<OutputPage::Text>(&piece))
                               ledger_.tasks[nth].output += text->bytes;
                             if (const auto* close = std::get_if<OutputPage::Close>(&piece))
                               ledger_.tasks[nth].is_output_cut = close->cut_bytes > 0;
                           }
                         });
          }
        });
    client_->ask([]() -> Message { return GetStatus{}; },
                 [this](Message& reply) {
                   for (const auto state : all_states)
                     ledger_.totals[std::string{name_of(state)}] =
                         expect_reply<Status>(reply).tasks[state];
                 });
    if (!world_.run_until([&] { return client_->is_done(); }, world_.now() + 1min))
      throw Error("the records cannot be read");
  }

  Dice dice_;
  bool is_tree_;
  bool spreads_all_;
  /// In memory where that can be had: the journal syncs hundreds of times for each seed.
  Scratch scratch_{"/dev/shm"};
  faults::Ledger ledger_;
  World world_;
  Nursery nursery_{world_, dice_, ledger_};
  PatientClient* client_ = nullptr;
  std::optional<User> user_;
  int nests_ = 0;
  std::vector<JobId> children_;  ///< They have the first ids.
  std::vector<Address> workers_;
};

std::vector<std::string> broken_promises(unsigned seed) {
  try {
    Story story{seed};
    if (os::environment_variable("ROTA_SEED"))
      story.trace([](const std::string& line) { fmt::print("{}\n", line); });
    const auto ledger = story.tell();
    // A change that only moves or renames code must leave these lines as they were.
    if (os::environment_variable("ROTA_FINGERPRINTS"))
      fmt::print("seed {} fingerprint {:x}\n", seed, story.fingerprint());
    return faults::broken_promises(ledger);
  } catch (const std::exception& error) {
    return {error.what()};
  }
}

class Faults : public testing::TestWithParam<unsigned> {};
INSTANTIATE_TEST_SUITE_P(Seeds, Faults, testing::Range(0U, shards));

TEST_P(Faults, BreakNoPromise) {
  const auto only = os::environment_variable("ROTA_SEED");
  if (only && GetParam() > 0) GTEST_SKIP() << "the first shard runs ROTA_SEED";
  const auto count =
      only ? 1
           : static_cast<unsigned>(std::stoul(os::environment_variable("ROTA_SEEDS_PER_SHARD")
                                                  .value_or(std::to_string(seeds_in_a_shard))));
  for (unsigned nth = 0; nth < count; ++nth) {
    const auto seed =
        only ? static_cast<unsigned>(std::stoul(*only)) : 1 + GetParam() + nth * shards;
    EXPECT_THAT(broken_promises(seed), IsEmpty())
        << "replay it with: ROTA_SEED=" << seed
        << " build/tests/fault-tests --gtest_filter='Seeds/*'";
  }
}

TEST(FaultSimulation, ASeedReplaysExactlyWithItsTrace) {
  const auto fingerprint = [](unsigned seed, bool is_traced) {
    Story story{seed};
    std::string trace;
    if (is_traced) story.trace([&](const std::string& line) { trace += line + "\n"; });
    story.tell();
    EXPECT_EQ(trace.find("keepers") != std::string::npos, is_traced);
    return story.fingerprint();
  };
  std::set<std::uint64_t> seen;
  for (unsigned seed = 417; seed < 417 + shards; ++seed) {
    const auto [first, is_new] = seen.insert(fingerprint(seed, false));
    EXPECT_TRUE(is_new);
    EXPECT_EQ(*first, fingerprint(seed, true));
  }
}

TEST(FaultSimulation, ItsTreesRunTasksInChildrenAndLoseSome) {
  std::set<std::string> outcomes;
  for (unsigned seed = 1; seed <= 20 * shards; ++seed) {
    for (const auto& task :
         has_children(seed) ? Story{seed}.tell().tasks : std::vector<faults::Recorded>{}) {
      for (const auto& attempt : task.attempts) {
        if (attempt.in_child && attempt.outcome != "timeout") outcomes.insert(attempt.outcome);
      }
    }
    if (outcomes.size() == 3) break;
  }
  EXPECT_THAT(outcomes, ElementsAre("exited", "lost", "stopped"));
}

TEST(FaultSimulation, ItsSeedsReachEachKindOfChangeAndFault) {
  std::set<std::string> seen;
  for (unsigned seed = 1; seed <= 20 * shards && seen.size() < 7; ++seed) {
    const auto ledger = Story{seed}.tell();
    if (ledger.stalls > 0) seen.insert("stalled disk");
    for (const auto& job : ledger.jobs) {
      if (job.is_purged) seen.insert("purge");
      if (job.max_running > 0 && job.tasks > job.max_running) seen.insert("-j");
      for (const auto& task : ledger.tasks) {
        if (task.name != job.name) continue;
        if (task.reason == "fail-fast" || task.reason == "time-limit") seen.insert(task.reason);
        const auto exits = static_cast<std::size_t>(
            std::ranges::count(task.attempts, "exited", &faults::Recorded::Attempt::outcome));
        if (exits > 1 + job.retries) seen.insert("retry");
        if (exits > 1 && job.is_sound && ledger.is_connected_throughout) seen.insert("bad worker");
      }
    }
  }
  EXPECT_THAT(seen, ElementsAre("-j", "bad worker", "fail-fast", "purge", "retry", "stalled disk",
                                "time-limit"));
}

TEST(FaultSimulation, ItsCheckerFindsEachKindOfBrokenPromise) {
  faults::Ledger good{{{1, 1}},
                      {{"a_1", 7, 1, 0, 1, 0, 5, 0, "hi"}},
                      {{.name = "a", .requeue = false, .id = 1}},
                      false,
                      false,
                      {{1, "a", "a_1", "completed", "", {{7, "exited", 0}}, "hi"}},
                      {{"completed", 1}}};
  ASSERT_THAT(faults::broken_promises(good), IsEmpty());
  using Change = void (*)(faults::Ledger&);
  for (const auto& [words, change] : std::initializer_list<std::pair<const char*, Change>>{
           {"is lost", [](auto& ledger) { ledger.tasks.clear(); }},
           {"outlived", [](auto& ledger) { ledger.processes[0].end.reset(); }},
           {"exit code", [](auto& ledger) { ledger.processes[0].exit_code = 1; }},
           {"output", [](auto& ledger) { ledger.tasks[0].output = "hihi"; }},
           {"overcommitted", [](auto& ledger) { ledger.processes[0].cpus = 2; }},
           {"started twice",
            [](auto& ledger) {
              ledger.processes.push_back({"a_1", 8, 1, 0, 1, 6, 7});
            }},
           {"purged", [](auto& ledger) { ledger.jobs[0].is_purged = true; }},
           {"keeps memory", [](auto& ledger) { ledger.job_entries = 1; }},
           {"old limit",
            [](auto& ledger) {
              ledger.jobs[0].updated_at = -1;
              ledger.jobs[0].new_limit = 5;
            }},
           {"--fail-fast",
            [](auto& ledger) {
              ledger.jobs[0].fail_fast = true;
              ledger.jobs[0].failed_at[0] = -1;
            }},
           {"its -j",
            [](auto& ledger) {
              ledger.jobs[0].max_running = 1;
              ledger.processes.push_back({"a_2", 8, 1, 0, 0, 1, 2});
            }},
           {"has eaten",
            [](auto& ledger) {
              ledger.bad_worker = 2;
              ledger.cpus_by_worker[2] = 1;
ledger.is_connected_throughout = ledger.jobs[0].is_sound = true;
              ledger.processes.resize(20, {"a_2", 8, 2, 0, 0, 1, 2});
            }},
           {"not ended", [](auto& ledger) { ledger.tasks[0].state = "pending"; }},
           {"total", [](auto& ledger) { ledger.totals["failed"] = 1; }}}) {
    auto ledger = good;
    change(ledger);
    EXPECT_THAT(faults::broken_promises(ledger), Contains(HasSubstr(words)));
  }
}

}  // namespace
}  // namespace rota::test
