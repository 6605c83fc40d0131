#include "tests/unit/policy/fixture.hpp"

namespace rota::policy::test {
namespace {

TEST(PolicyShapeTable, EqualRequestsShareAShapeUntilItsLastUserReleasesIt) {
  const WorkerTable workers;
  ShapeTable shapes{workers};
  auto& shape = shapes.acquire(request_for(1_cpus));
  EXPECT_EQ(&shapes.acquire(request_for(1_cpus)), &shape);
  EXPECT_NE(&shapes.acquire(request_for(2_cpus)), &shape);
  shapes.release(shape);
  EXPECT_EQ(shapes.all().size(), 2U);
  shapes.release(shape);
  EXPECT_EQ(shapes.all().size(), 1U);
  shapes.check_invariants();
}

TEST(PolicyShapeTable, ShapesThatRequireTheSameShareOneListOfWorkers) {
  WorkerTable workers;
  ShapeTable shapes{workers};
  const auto& one = shapes.acquire(request_for(1_cpus, 1h, "--require rack=a --tag app=one"));
  const auto& other = shapes.acquire(request_for(2_cpus, 2h, "--require rack=a"));
  workers.update(joined(w1, 2_cpus, {{"rack", "a"}}));
  shapes.review_all();
  EXPECT_EQ(one.shortlist, other.shortlist);
  EXPECT_THAT(*one.shortlist, ElementsAre(w1));
}

TEST(PolicyShapeTable, AShapeIsPlaceableWhileAWorkerIsLargeEnoughAndLastsLongEnough) {
  WorkerTable workers;
  ShapeTable shapes{workers};
  const auto& shape = shapes.acquire(request_for(2_cpus, 4min));
  EXPECT_FALSE(shape.placeable);

  auto worker = joined(w1, 2_cpus);
  worker.ends = TimePoint{10min};
  workers.update(worker);

  EXPECT_TRUE(shapes.review_all());
  EXPECT_TRUE(shape.placeable);
  ASSERT_EQ(shapes.next_review(), TimePoint{6min + 1us});

  workers.set_now(shapes.next_review());
  EXPECT_TRUE(shapes.review_all());
  EXPECT_FALSE(shape.placeable);
  shapes.check_invariants();
}

TEST(PolicyShapeTable, AShapeWithCompanyIsPlaceableOnlyWhileThatRuns) {
  Timeline timeline;
  timeline.update_worker(joined(w1, 2_cpus));
  auto& shapes = timeline.shapes();
  const auto& client = shapes.acquire(request_for(1_cpus, 1h, "--with app=db"));
  const auto& database = shapes.acquire(request_for(1_cpus, 1h, "--tag app=db"));
  EXPECT_TRUE(shapes.is_company(database));
  for (const std::int64_t sign : {1, -1}) {
    timeline.book_running(database, {.worker = w1}, TimePoint{1h}, sign);
    EXPECT_TRUE(shapes.review_company());
    EXPECT_EQ(client.placeable, sign > 0);
  }
  timeline.check_invariants();
}

}  // namespace
}  // namespace rota::policy::test
