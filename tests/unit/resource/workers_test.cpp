#include "core/resource/workers.hpp"

#include "tests/unit/resource/fixture.hpp"

namespace rota::resource {
namespace {

class ResourceWorkers : public testing::Test {
 protected:
  void TearDown() override { workers.check_invariants(); }

  void open_session(WorkerId id) {
    sessions.on_hello(id, 1, {}, out);
    workers.on_session_opened(id);
  }
  /// Returns what the policy has been told since the last call about workers being open.
  std::vector<bool> announced() {
    std::vector<bool> open;
    for (const auto& event : take_events<WorkerChanged>(news)) open.push_back(event.open);
    return open;
  }

  Outbox out{{Role::resource}};
  News news;
  Sessions sessions;
  WorkerHealth health;
  Workers workers{sessions, health, news};
};

TEST_F(ResourceWorkers, ThePolicyHearsOnlyWhenAWorkerOpensOrCloses) {
  workers.add(worker_with(w1, cpus(2)), {});
  open_session(w1);
  EXPECT_THAT(announced(), ElementsAre(false)) << "its registration is not durable yet";
  workers.admit(w1);
  EXPECT_THAT(announced(), ElementsAre(true));
  EXPECT_FALSE(sessions.orders_for(w1).recall);
  workers.set_drained(w1, true);
  workers.set_leaving(w1, true);
  workers.set_drained(w1, false);
  EXPECT_THAT(announced(), ElementsAre(false));
  EXPECT_TRUE(sessions.orders_for(w1).recall);
  workers.set_leaving(w1, false);
  workers.close_all();
  EXPECT_THAT(announced(), ElementsAre(true, false));
}

TEST_F(ResourceWorkers, RecoveryIsOverOnceEachOldWorkerHasReportedOrGone) {
  const auto has_recovered = [&] {
    workers.report_recovery();
    news.send_progress(out);
    return std::ranges::count(take_sent<Progress>(out), true, &Progress::recovered) > 0;
  };
  workers.restore(worker_with(w1, cpus(1)), {}, {});
  workers.restore(worker_with(w2, cpus(1)), {}, {});
  open_session(w1);
  EXPECT_FALSE(has_recovered());
  workers.remove(w2);
  EXPECT_TRUE(has_recovered());
  EXPECT_FALSE(has_recovered());
  EXPECT_EQ(workers.find_named("w2"), nullptr);
}

TEST_F(ResourceWorkers, ANewOvercommitChangesTheCapacityThatThePolicySees) {
  workers.add(worker_with(w1, {.cpus_milli = whole, .mem_bytes = 100}), {});
  announced();
  EXPECT_FALSE(workers.set_overcommit(1000));
  EXPECT_TRUE(workers.set_overcommit(1500));
  EXPECT_EQ(take_events<WorkerChanged>(news).at(0).capacity.mem_bytes, 150);
}

}  // namespace
}  // namespace rota::resource
