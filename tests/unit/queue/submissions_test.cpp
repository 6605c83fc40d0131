#include "core/queue/submissions.hpp"

#include "tests/unit/queue/queue_parts.hpp"

namespace rota::test {
namespace {

class SubmissionsTest : public QueueParts {
 protected:
  std::optional<Lookup> submit(Submit request) {
    return submissions.on_submit(client, std::move(request), now, out);
  }

  Settings settings;
  queue::Submissions submissions{table, commits, workers, dependants, phase, root, settings};
};

TEST_F(SubmissionsTest, ARepeatedTokenGetsTheSameIdAndOnlyOnceThatIsDurable) {
  for (int time = 0; time < 2; ++time) submit({.token = "t", .jobs = {new_job(1_cpus)}});
  EXPECT_THAT(sent<Submitted>(), IsEmpty());
  commit();
  EXPECT_EQ(sent<Submitted>().at(1).first, JobId{1});
  EXPECT_EQ(table.all().size(), 1U);
}

TEST_F(SubmissionsTest, OneJobThatDoesNotFitRefusesTheWholeSubmission) {
  submit({.must_fit = true, .jobs = {new_job(1_cpus), new_job(4_cpus)}});
  EXPECT_THAT(sent<Failure>().at(0).message, StartsWith("no worker can hold"));
  EXPECT_THAT(table.all(), IsEmpty());
}

TEST_F(SubmissionsTest, APortionCannotBeAChild) {
  auto sketch = JobSketch{1_cpus}.array(2);
  sketch.options.child = share(Nesting{.name = "c"});
  sketch.options.origin = share(Origin{});
  submit({.jobs = {new_job(sketch)}});
  EXPECT_EQ(sent<Failure>().at(0).message, "the submission is malformed");
}

TEST_F(SubmissionsTest, APrerequisiteThatHasLeftMemoryIsLookedUp) {
  run(add_job(1_cpus), 0, {});
  commit();
  const auto lookup = submit({.jobs = {new_job(JobSketch{1_cpus}.after(After::ok, 1))}});
  EXPECT_THAT(lookup.value().ids, ElementsAre(JobId{1}));
}

}  // namespace
}  // namespace rota::test
