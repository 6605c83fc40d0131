#pragma once

#include "core/jobs/dependants.hpp"
#include "core/jobs/readiness.hpp"
#include "tests/support/matchers.hpp"
#include "tests/support/scenario.hpp"

namespace rota::test {

/// Holds the parts of `core/jobs`, with no `Queue` above them. A test calls one part directly, and
/// stands in for the journal and the other actors. The invariants are checked as each test ends.
class JobParts : public testing::Test {
 protected:
  static constexpr Caller client{{Role::client, 7}, 1};

  JobParts() { phase.finish_recovery(); }

  void TearDown() override {
    workers.check_invariants();
    table.check_invariants();
    commits.check_invariants();
    attempts.check_invariants();
    withdrawals.check_invariants();
    readiness.check_invariants();
  }

  static NewJob new_job(const JobSketch& sketch) {
    return {.name = "job",
            .program = {.command = join_words({"true"}),
                        .options = share(sketch.options),
                        .environment = share(Words{})}};
  }

  jobs::Job& add_job(const JobSketch& sketch) { return table.add(now, new_job(sketch)); }

  /// Workers are named w1, w2 and so on.
  WorkerId add_worker(Resources capacity) {
    const auto number = workers.all().size() + 1;
    workers.add({.id = WorkerId{number},
                 .name = "w" + std::to_string(number),
                 .capacity = std::move(capacity)});
    return WorkerId{number};
  }

  /// Leaves the job as if all its idle tasks had been offered.
  static void offer_all(jobs::Job& job) {
    job.offered += std::exchange(job.idle, {});
    job.was_ever_offered = true;
    job.is_program_sent = true;
  }

  /// Starts the task's next attempt on the first worker.
  const jobs::RunningAttempt& start(jobs::Job& job, Position position = 0) {
    table.mark_changed(job);
    return attempts.add(job, position,
                        {.id = AttemptId{numbers.take()},
                         .number = table.history({job.id, position}).attempts + 1,
                         .request = job.options().request,
                         .parts = {{.worker = WorkerId{1}}}});
  }

  /// Starts the task and ends its attempt with that result.
  void run(jobs::Job& job, Position position, const Result& result) {
    auto attempt = attempts.take(start(job, position).row.id);
    outcomes.conclude(std::move(attempt.value()), result, std::nullopt, now, out);
  }

  /// Writes the open batch and confirms every batch so far.
  jobs::Commits::Released commit() {
    commits.write(false, out);
    return commits.on_written(table.open_batch() - 1, out);
  }

  /// Removes the messages of that kind from the outbox, and returns them.
  template <class Kind>
  std::vector<Kind> sent() {
    std::vector<Kind> found;
    std::erase_if(out.envelopes(), [&](const Envelope& envelope) {
      const auto* message = std::get_if<Kind>(&envelope.message);
      if (message != nullptr) found.push_back(*message);
      return message != nullptr;
    });
    return found;
  }

  TimePoint now{1h};
  Outbox out{{Role::queue}};
  jobs::Phase phase;
  jobs::UniqueNumbers numbers{1};
  jobs::WorkerTable workers;
  jobs::JobTable table;
  jobs::Commits commits{table};
  jobs::RunningAttempts attempts{table};
  jobs::Dependants dependants{table, commits};
  jobs::Withdrawals withdrawals{table, commits, attempts, phase};
  jobs::Sizer sizer{jobs::Categories{}, table, workers, withdrawals};
  jobs::GroupAccounts groups{{}, table};
  jobs::Outcomes outcomes{table, commits, workers, withdrawals, sizer, groups};
  jobs::Readiness readiness{table, commits, outcomes, numbers};
};

}  // namespace rota::test
