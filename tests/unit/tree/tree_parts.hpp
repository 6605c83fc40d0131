#pragma once

#include "core/tree/portions.hpp"
#include "core/tree/spread_history.hpp"
#include "tests/unit/jobs/job_parts.hpp"

namespace rota::test {

/// Adds the lower parts of `core/tree` to `JobParts`, for a root with one worker of 8 CPUs. The
/// test also stands in for the children.
class TreeParts : public JobParts {
 protected:
  TreeParts() { add_worker({8_cpus}); }

  void TearDown() override {
    JobParts::TearDown();
    children.check_invariants();
    portions.check_invariants();
  }

  /// Adds a child that runs and has connected.
  const tree::Child& start_child(std::int64_t cpus_milli) {
    JobSketch sketch{cpus_milli};
    sketch.options.child = share(Nesting{.name = "c" + std::to_string(raw(table.next_id()))});
    auto& job = add_job(sketch);
    children.add({job.id, 0}, /*is_recovered=*/false).attempt = start(job).row.id;
    children.on_connected({job.id, 0});
    return children.at(job.id);
  }

  /// Ends the child's attempt as lost, so that its job waits to run again.
  void lose_child(const tree::Child& child) {
    outcomes.conclude(attempts.take(child.attempt.value()).value(), {.outcome = Outcome::lost},
                      std::nullopt, now, out);
    children.at(child.id.job).attempt.reset();
  }

  jobs::Job& add_spread_job(std::uint32_t tasks, std::int32_t priority = 0) {
    auto sketch = JobSketch{1_cpus}.array(tasks).priority(priority);
    sketch.options.spread = true;
    return add_job(sketch);
  }

  /// Removes the pending requests of that kind, as if they had been answered, and returns them.
  template <class Kind>
  std::vector<Kind> asked() {
    std::vector<Kind> found;
    requests.drop_if([&](const tree::ChildRequests::Pending& request) {
      if (request.is_a<Kind>()) found.push_back(std::get<Kind>(request.message.request));
      return request.is_a<Kind>();
    });
    return found;
  }

  tree::ParentLink parent{Site{}, table, workers, withdrawals, phase};
  tree::ChildRequests requests{numbers};
  tree::Children children{table, attempts, numbers, requests};
  tree::SpreadHistory history;
  tree::Portions portions{table, commits, sizer, numbers, phase, parent, requests, children};
};

}  // namespace rota::test
