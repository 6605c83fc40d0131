#include "tests/support/random_runs.hpp"

#include <span>

#include "tests/support/matchers.hpp"

namespace rota::test {
namespace {

Resources random_resources(Dice& dice, std::int64_t most_cpus, std::int64_t rarity) {
  Resources resources{dice.from(1, 2 * most_cpus) * whole / 2};
  if (dice.one_in(rarity)) resources.mem_bytes = dice.from(1, 2 * most_cpus) << 30U;
  if (dice.one_in(2 * rarity)) resources.gpus_milli = dice.from(1, most_cpus / 4) * whole;
  if (dice.one_in(2 * rarity)) resources.set_count("licence", dice.from(1, most_cpus / 4));
  return resources;
}

/// Lets a test look at the planner before and after each pass of another strategy.
class Observed : public policy::Strategy {
 public:
  Observed(std::unique_ptr<policy::Strategy> inner, Observer before, Observer after)
      : inner_(std::move(inner)), before_(std::move(before)), after_(std::move(after)) {}

  void run_pass(policy::Planner& planner) override {
    if (before_) before_(planner);
    inner_->run_pass(planner);
    after_(planner);
  }
  Counters counters() const override { return {}; }
  Abilities abilities() const override {
    return {.follows_tasks = inner_->abilities().follows_tasks};
  }

 private:
  std::unique_ptr<policy::Strategy> inner_;
  Observer before_;
  Observer after_;
};

checker::Amounts plain(const Resources& resources) {
  return {{"cpus", resources.cpus_milli},
          {"mem", resources.mem_bytes},
          {"gpus", resources.gpus_milli},
          {"disk", resources.disk_bytes},
          {"licence", resources.count("licence")}};
}

checker::Place plain(const Rules& rules) {
  checker::Place place{.tolerate = {rules.tolerate.begin(), rules.tolerate.end()},
                       .tags = {rules.tags.begin(), rules.tags.end()}};
  for (const auto& [label, values, negated] : rules.require)
    place.require.push_back({label, {values.begin(), values.end()}, negated});
  for (const auto& tie : rules.with) place.with[tie.tag] = tie.label;
  for (const auto& tie : rules.apart) place.apart[tie.tag] = tie.label;
  return place;
}

Rules random_rules(Dice& dice, Mix mix) {
  const auto selector = [&] {
    return dice.one_in(2)
               ? Selector{"rack", {dice.among({"a", "b"}), dice.among({"a", "c"})}, dice.one_in(4)}
               : Selector{"name", {std::to_string(dice.from(1, 4))}, !dice.one_in(4)};
  };
  const auto tie = [&] {
    return TagRule{dice.among({"t=1", "t=2"}), dice.among({"name", "rack"})};
  };
  Rules rules;
  if (dice.one_in(3)) rules.require.push_back(selector());
  if (dice.one_in(3)) rules.prefer.push_back(selector());
  if (dice.one_in(2)) rules.tolerate.emplace_back("slow");
  if (dice.one_in(2)) rules.tags.push_back(tie().tag);
  if (dice.one_in(3)) rules.apart.push_back(tie());
  if (mix == Mix::promises_hold) return rules;
  if (dice.one_in(6)) {
    rules.tags.emplace_back("group=1");
    rules.with.push_back({"group=1", "rack"});
  } else if (dice.one_in(5)) {
    rules.tags.clear();
    rules.with.push_back(tie());
  }
  return rules;
}

}  // namespace

sim::Workload on_one_worker(Resources capacity) {
  return {.workers = {{.name = "one", .capacity = std::move(capacity)}}};
}

void add_job(sim::Workload& workload, Duration submit, const JobSketch& job, Duration runtime) {
  workload.jobs.push_back({.submit = submit, .options = share(job.options), .runtime = runtime});
}

void add_random_rules(Dice& dice, Mix mix, sim::Workload& workload) {
  for (auto& worker : workload.workers) {
    if (!dice.one_in(5)) worker.labels["rack"] = dice.among({"a", "b", "c"});
    if (dice.one_in(5)) worker.taints.emplace_back("slow");
  }
  std::vector<SharedRules> all(2);
  while (all.size() < 10) all.emplace_back(random_rules(dice, mix));
  for (auto& job : workload.jobs) {
    auto options = *job.options;
    options.request.rules = all[static_cast<std::size_t>(dice.from(0, std::ssize(all) - 1))];
    job.options = share(std::move(options));
  }
}

sim::Workload random_workload(Dice& dice, Mix mix) {
  sim::Workload workload;
  for (auto count = dice.from(1, 7); count > 0; --count) {
    workload.workers.push_back(
        {.name = std::to_string(count), .capacity = random_resources(dice, 16, 1)});
  }
  std::vector<Resources> sizes;
  for (auto count = dice.from(3, 30); count > 0; --count) {
    auto& size = sizes.emplace_back(random_resources(dice, 8, 3));
    if (dice.one_in(5)) size.gpus_milli = dice.among({250, 400, 700});
  }
  const auto endless_one_in = dice.among({2, 10, 1000});
  Duration submit{};
  for (auto count = dice.from(30, 100); count > 0; --count) {
    JobOptions options{
        .request = {.each = sizes[static_cast<std::size_t>(dice.from(0, std::ssize(sizes) - 1))],
                    .nodes = dice.among({1U, 1U, 1U, 2U, 3U}),
                    .limit = dice.one_in(endless_one_in) ? endless : dice.from(1, 100) * 1s,
                    .grace = {}}};
    if (mix == Mix::everything && dice.one_in(6)) options.priority = dice.among({-1, 1, 2});
    options.group = std::to_string(workload.jobs.size() % 3);
    if (dice.one_in(8)) options.indices.append(1, 1, dice.among({2U, 6U}));
    if (dice.one_in(2)) submit += dice.from(1, 12) * 1s;
    workload.jobs.push_back(
        {.submit = submit, .options = share(std::move(options)), .runtime = dice.from(1, 70) * 1s});
  }
  return workload;
}

Values random_values(Dice& dice, const std::string& preset) {
  Values values{{"placement", dice.among({"first-fit", "best-fit", "spread", "random"})},
                {"queue-depth", dice.among({"1", "3", "12", "all", "all"})}};
  if (preset == "conservative")
    values["reservation-depth"] = dice.among({"1", "2", "5", "all", "all"});
  if (preset == "gpu" || preset == "multilevel" || preset == "flow") {
    values["max-wait"] = dice.among({"0", "20s", "1h"});
    values["overdue-depth"] = dice.among({"1", "3", "all"});
  }
  if (preset == "adaptive") values["max-wait"] = dice.among({"0", "20s", "3d", "never"});
  return values;
}

checker::Run run_of(const sim::Workload& workload, const std::string& preset, const Values& values,
                    const Observer& before_each_pass) {
  checker::Run run;
  for (const auto& worker : workload.workers) {
    run.workers.push_back(
        {plain(worker.capacity), worker.labels, {worker.taints.begin(), worker.taints.end()}});
    run.workers.back().labels["name"] = worker.name;
  }
  std::vector<std::size_t> first_task;
  for (const auto& job : workload.jobs) {
    const auto& request = job.options->request;
    first_task.push_back(run.tasks.size());
    run.tasks.insert(run.tasks.end(), job.options->indices.tasks(),
                     {.submit = job.submit.count(),
                      .priority = job.options->priority,
                      .each = plain(request.each),
                      .nodes = request.nodes,
                      .runtime = job.runtime.count(),
                      .limit = request.limit.count(),
                      .place = plain(*request.rules),
                      .preemptible = job.options->preemptible});
  }
  const auto note_promises = [&](policy::Planner& planner) {
    for (const auto& [key, job] : planner.backlog().reserved()) {
      auto* tasks = &run.tasks[first_task[raw(key.job) - 1]];
      std::uint32_t nth = 0;
      job->ready.for_each([&, &waiting = *job](Position position) {
        if (const auto* reservation = waiting.reservation_of(nth++))
          tasks[position].promises.push_back(reservation->slot.start.time_since_epoch().count());
      });
    }
  };
  sim::ReplaySetup setup{settings_of(preset, values), built_plugins()};
  setup.plugins.load = [&](const Settings& settings) {
    return std::make_unique<Observed>(built_plugins().load(settings), before_each_pass,
                                      note_promises);
  };
  const auto replayed = sim::replay(workload, setup);
  EXPECT_EQ(replayed.policy.refused, 0U) << replayed.policy.last_refusal;
  const auto note_run = [&](checker::Task& task, const sim::Schedule::Task& ran) {
    task.start = ran.start.count();
    task.end = ran.end.count();
    const auto& [start, end, first_seat, seats, backfilled] = ran;
    for (const auto& seat : std::span{replayed.schedule.seats}.subspan(first_seat, seats)) {
      auto& gpus = task.gpus_by_worker[seat.worker];
      if (seat.gpu != sim::Schedule::Seat::no_gpu) gpus.push_back(seat.gpu);
    }
  };
  for (const auto& [nth, ran] : replayed.schedule.preempted)
    note_run(run.preempted.emplace_back(run.tasks.at(nth)), ran);
  for (std::size_t nth = 0; nth < run.tasks.size(); ++nth)
    note_run(run.tasks[nth], replayed.schedule.tasks.at(nth));
  return run;
}

checker::Run random_run(unsigned seed, const std::string& preset, Mix mix,
                        const Observer& before_each_pass) {
  Dice dice{seed};
  auto workload = random_workload(dice, mix);
  if (seed % 2 == 0) add_random_rules(dice, mix, workload);
  return run_of(workload, preset, random_values(dice, preset), before_each_pass);
}

}  // namespace rota::test
