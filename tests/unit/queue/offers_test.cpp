#include "core/queue/offers.hpp"

#include "tests/unit/queue/queue_parts.hpp"

namespace rota::test {
namespace {

class OffersTest : public QueueParts {
 protected:
  void TearDown() override {
    QueueParts::TearDown();
    offers.check_invariants();
  }

  TimePoint offer(jobs::Job& job) {
    table.mark_offerable(job);
    return offers.make(now, out);
  }

  queue::Offers offers{table, workers, withdrawals, sizer, readiness, phase, root};
};

TEST_F(OffersTest, TheResourceActorHearsFirstAndGetsTheProgramOnce) {
  auto& job = add_job(JobSketch{1_cpus}.array(2));
  job.flags.held = TaskSet::of(1);
  offer(job);
  EXPECT_EQ(out.envelopes().at(0).to.role, Role::resource);
  EXPECT_EQ(out.envelopes().at(1).to.role, Role::policy);
  job.flags.held = {};
  offer(job);
  const auto made = sent<Offer>();
  EXPECT_TRUE(made.at(0).jobs.at(0).program);
  EXPECT_FALSE(made.at(1).jobs.at(0).program);
}

TEST_F(OffersTest, ALimitIsPassedOnlyWhileTheWorkersCouldNotExceedIt) {
  auto sketch = JobSketch{1_cpus}.array(50);
  sketch.options.max_running = 2;
  auto& job = add_job(sketch);
  offer(job);
  EXPECT_EQ(job.offered.size(), 50U);
  add_worker({1_cpus});
  offers.restore_limits(out);
  withdrawals.on_withdrawn({withdrawals.latest_serial()}, now);
  offer(job);
  EXPECT_EQ(job.offered.size(), 2U);
}

TEST_F(OffersTest, ADelayedJobIsOfferedWhenItArrives) {
  JobSketch sketch{1_cpus};
  sketch.options.delay = 5s;
  EXPECT_EQ(offer(add_job(sketch)), now + 5s);
  EXPECT_THAT(sent<Ready>(), IsEmpty());
  offers.make(now + 5s, out);
  EXPECT_EQ(sent<Ready>().size(), 1U);
}

}  // namespace
}  // namespace rota::test
