#include "tests/faults/observations.hpp"

#include "tests/support/matchers.hpp"

namespace rota::test {
namespace {

TEST(FaultSimulation, ItsCheckerFindsEachKindOfBrokenPromise) {
  const faults::Observations good{.cpus_by_worker = {{1, 1}},
                                  .processes = {{.task = "a_1",
                                                 .attempt = 7,
                                                 .worker = 1,
                                                 .cpus = 1,
                                                 .end = 5,
                                                 .exit_code = 0,
                                                 .output = "hi"}},
                                  .jobs = {{.name = "a", .requeue = false, .id = 1}},
                                  .tasks = {{.job = 1,
                                             .name = "a",
                                             .task = "a_1",
                                             .state = "completed",
                                             .attempts = {{.id = 7, .outcome = "exited"}},
                                             .output = "hi"}},
                                  .totals = {{"completed", 1}}};
  ASSERT_THAT(faults::broken_promises(good), IsEmpty());
  const auto expect_found = [&](const char* words, void (*change)(faults::Observations&)) {
    auto observed = good;
    change(observed);
    EXPECT_THAT(faults::broken_promises(observed), Contains(HasSubstr(words)));
  };
  expect_found("is lost", [](auto& observed) { observed.tasks.clear(); });
  expect_found("outlived", [](auto& observed) { observed.processes[0].end.reset(); });
  expect_found("exit code", [](auto& observed) { observed.processes[0].exit_code = 1; });
  expect_found("output", [](auto& observed) { observed.tasks[0].output = "hihi"; });
  expect_found("overcommitted", [](auto& observed) { observed.processes[0].cpus = 2; });
  expect_found("started twice", [](auto& observed) {
    observed.processes.push_back(
        {.task = "a_1", .attempt = 8, .worker = 1, .cpus = 1, .start = 6, .end = 7});
  });
  expect_found("after its cancel", [](auto& observed) {
    observed.jobs[0].cancelled_at = 1;
    observed.launched_at[7] = 2;
  });
  expect_found("not come back", [](auto& observed) { observed.cpus_left_allocated = 1; });
  expect_found("purged", [](auto& observed) { observed.jobs[0].is_purged = true; });
  expect_found("keeps memory", [](auto& observed) { observed.job_entries = 1; });
  expect_found("old limit", [](auto& observed) {
    observed.jobs[0].updated_at = -1;
    observed.jobs[0].new_limit = 5;
  });
  expect_found("--fail-fast", [](auto& observed) {
    observed.jobs[0].fail_fast = true;
    observed.jobs[0].failed_at[0] = -1;
  });
  expect_found("its -j", [](auto& observed) {
    observed.jobs[0].max_running = 1;
    observed.processes.push_back({.task = "a_2", .attempt = 8, .worker = 1, .start = 1, .end = 2});
  });
  expect_found("has eaten", [](auto& observed) {
    observed.bad_worker = 2;
    observed.cpus_by_worker[2] = 1;
    observed.is_connected_throughout = observed.jobs[0].fails_only_on_bad_worker = true;
    observed.processes.resize(20, {.task = "a_2", .attempt = 8, .worker = 2, .start = 1, .end = 2});
  });
  expect_found("run time", [](auto& observed) { observed.tasks[0].attempts[0].run_time = -1; });
  expect_found("not ended", [](auto& observed) { observed.tasks[0].state = "pending"; });
  expect_found("total", [](auto& observed) { observed.totals["failed"] = 1; });
}

}  // namespace
}  // namespace rota::test
