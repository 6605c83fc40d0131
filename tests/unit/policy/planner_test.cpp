#include "core/policy/planner.hpp"

#include "plugins/host/adapter.hpp"
#include "tests/support/dice.hpp"
#include "tests/unit/policy/fixture.hpp"

namespace rota::policy::test {
namespace {

/// Runs a function as its pass.
class ScriptedStrategy : public Strategy {
 public:
  explicit ScriptedStrategy(std::function<void()> pass) : pass_(std::move(pass)) {}

  void run_pass(Planner& /*planner*/) override { pass_(); }
  Counters counters() const override { return {}; }

 private:
  std::function<void()> pass_;
};

class PolicyPlanner : public ViewFixture {
 protected:
  /// Returns whether another pass must follow.
  bool run_pass(std::function<void()> pass) {
    ScriptedStrategy strategy{std::move(pass)};
    return planner.run_pass(strategy, {});
  }

  Planner planner{view, false};
};

TEST_F(PolicyPlanner, AStartTakesItsRoomAtOnceAndARefusalGivesItBack) {
  add_workers({1_cpus});
  auto& job = offer(1, request_for(1_cpus), 2);
  run_pass([&] { EXPECT_TRUE(planner.start(job, slot_on(w1))); });
  const auto placements = planner.take_proposal().placements;
  ASSERT_EQ(placements.size(), 1U);
  EXPECT_EQ(job.ready, TaskSet::of(1));
  EXPECT_FALSE(matcher.has_room_now(*job.shape));

  view.on_event(Refused{.attempt = placements[0].attempt, .still_ready = true});
  EXPECT_EQ(job.ready, TaskSet(0, 2));
  EXPECT_TRUE(matcher.has_room_now(*job.shape));
}

TEST_F(PolicyPlanner, CountsImpossibleRequestsAndProposesNoneOfThem) {
  add_workers({1_cpus, 1_cpus});
  run(9, request_for(1_cpus), w1);
  auto& job = offer(1, request_for(1_cpus));
  run_pass([&] {
    EXPECT_FALSE(planner.start(job, slot_on(w1)));
    EXPECT_FALSE(planner.start(job, slot_on(w2), 0)) << "it asks for no GPU";
    EXPECT_FALSE(planner.reserve(job, slot_on(w3)));
  });
  EXPECT_EQ(planner.refusals().count, 3U);
  EXPECT_THAT(planner.take_proposal().placements, IsEmpty());
}

TEST_F(PolicyPlanner, RepeatsAPassOnlyIfThatPassStartedATask) {
  add_workers({1_cpus});
  auto& job = offer(1, request_for(1_cpus), 2);
  EXPECT_FALSE(run_pass([&] { planner.request_pass(planner.now()); }));
  EXPECT_TRUE(run_pass([&] {
    planner.start(job, slot_on(w1));
    planner.request_pass(planner.now());
  }));
}

/// Calls the plugin interface at random, with no regard for its rules or for what fits.
class RecklessPolicy : public plugin::Policy {
 public:
  explicit RecklessPolicy(Dice& dice) : dice_(dice) {}

  void run(plugin::Pass& pass) override {
    std::vector<plugin::Job*> jobs;
    for (auto* job = pass.first(); job != nullptr; job = pass.next(job)) jobs.push_back(job);
    if (jobs.empty()) return;
    for (auto calls = dice_.from(0, 12); calls > 0; --calls)
      call(pass, jobs[static_cast<std::size_t>(dice_.from(0, std::ssize(jobs) - 1))]);
  }

 private:
  /// The worker may be closed, gone or unknown.
  plugin::Worker any_worker() { return plugin::Worker{static_cast<unsigned>(dice_.from(0, 3))}; }

  plugin::Slot any_slot(plugin::Pass& pass, plugin::Job* job) {
    if (const auto slot = pass.earliest(job); slot && dice_.one_in(2)) return *slot;
    plugin::Slot slot{.start = dice_.among<plugin::Time>(
                          {plugin::Time::min(), pass.now(), pass.now() + 5s, plugin::Time::max()})};
    for (auto nodes = dice_.among({0, 1, 1, 1, 2}); nodes > 0; --nodes)
      slot.workers.push_back(any_worker());
    return slot;
  }

  void call(plugin::Pass& pass, plugin::Job* job) {
    const auto gpu = dice_.among({0U, 1U, 2U});
    switch (dice_.from(1, 12)) {
      case 1: pass.start(job, any_slot(pass, job)); break;
      case 2: pass.start_on(job, any_worker(), gpu); break;
      case 3: pass.release(job); break;
      case 4: pass.release_next(job); break;
      case 5: pass.claim(job); break;
      case 6: pass.fence(job); break;
      case 7: pass.allow_successors(dice_.one_in(2)); break;
      case 8:
        pass.limit_depth(dice_.from(-1, 3));
        pass.next_to_fit(job, {.with_slot = dice_.one_in(2), .without_slot = dice_.one_in(2)});
        pass.next_alike(job);
        break;
      case 9:
      case 10: pass.plan_later_tasks(job, dice_.among<std::int64_t>({-1, 2, plugin::all})); break;
      default: pass.reserve(job, any_slot(pass, job));
    }
  }

  Dice& dice_;
};

/// Tells the view one random piece of news, such as the queue or the resource actor could send.
/// `attempts` are those that were proposed and have not ended.
void tell_random_news(Dice& dice, View& view, JobId new_job, std::vector<AttemptId>& attempts) {
  const WorkerId worker{static_cast<unsigned>(dice.from(1, 3))};
  const auto kind = dice.from(1, 12);
  if (kind == 1) {
    view.on_event(WorkerGone{worker});
  } else if (kind <= 3) {
    auto news = joined(worker, 4_cpus);
    news.capacity.gpus_milli = dice.one_in(8) ? whole : 2 * whole;
    news.open = !dice.one_in(8);
    view.on_event(news);
  } else if (kind <= 5) {
    const auto cpus = dice.from(1, 3) * whole;
    const auto limit = dice.among<Duration>({3s, 20s, endless});
    auto request =
        request_for(cpus, limit, dice.among({"", "", "", "--tag a=b --apart a=b", "--with a=b"}));
    request.nodes = dice.among({1U, 1U, 1U, 2U});
    request.each.gpus_milli = dice.among({0, 0, 0, 400});
    view.on_ready({.id = new_job, .request = request, .tasks = {0, dice.among({1U, 3U, 6U})}}, 1);
  } else if (kind <= 8) {
    const auto& order = view.backlog().order();
    if (order.empty()) return;
    const auto& job = *std::next(order.begin(), dice.from(0, std::ssize(order) - 1))->second;
    view.on_withdrawn(job.id(), job.ready.last(dice.among({1U, 2U, 9U})));
  } else if (!attempts.empty()) {
    const auto attempt = attempts.front();
    attempts.erase(attempts.begin());
    if (view.allocations().find(attempt) != nullptr && !dice.one_in(4)) {
      view.on_event(Freed{.attempt = attempt, .ran = 20ms});
    } else {
      view.on_event(Refused{.attempt = attempt, .still_ready = dice.one_in(2)});
    }
  }
}

TEST(RecklessPlugin, BreaksNoInvariantWhateverItCalls) {
  std::size_t proposed = 0;
  std::uint64_t refused = 0;
  for (unsigned seed = 1; seed <= 100; ++seed) {
    Dice dice{seed};
    View view;
    Planner planner{view, true};
    const auto strategy = plugin_host::adapt(std::make_unique<RecklessPolicy>(dice));
    std::vector<AttemptId> attempts;
    for (std::uint64_t step = 1; step <= 150; ++step) {
      tell_random_news(dice, view, JobId{step}, attempts);
      planner.run_pass(*strategy, TimePoint{step * 1s});
      view.check_invariants();
      for (const auto& placement : planner.take_proposal().placements) {
        attempts.push_back(placement.attempt);
        ++proposed;
      }
    }
    refused += planner.refusals().count;
  }
  EXPECT_GT(proposed, 500U);
  EXPECT_GT(refused, 500U);
}

}  // namespace
}  // namespace rota::policy::test
