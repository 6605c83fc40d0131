// Shortest job first: of the first `queue-depth` jobs, those with the shortest time limits start
// as soon as they fit. It reserves nothing, so a long or a wide job can wait for ever.
#include <algorithm>
#include <rota/plugin.hpp>

namespace {

using namespace rota::plugin;

class ShortestFirst : public Policy {
 public:
  explicit ShortestFirst(const Parameters& parameters) : depth_(parameters.number("queue-depth")) {}

  static Description describe() { return {.uses = {"queue-depth"}}; }

  void run(Pass& pass) override {
    pass.limit_depth(depth_);
    std::vector<Job*> jobs;
    for (Job* job = pass.first(); job != nullptr; job = pass.next(job)) jobs.push_back(job);
    std::ranges::stable_sort(jobs, {}, [&](Job* job) { return pass.describe(job).limit; });

    for (Job* job : jobs) {
      // An array is one job, which waits until its last task has started.
      while (pass.is_waiting(job)) {
        const auto slot = pass.fit_now(job);
        if (!slot || !pass.start(job, *slot)) break;
        ++started_;
        pass.request_pass(pass.now());  // A job past the depth may have come into view.
      }
    }
  }

  std::map<std::string, double> counters() const override { return {{"started", started_}}; }

 private:
  std::int64_t depth_;
  double started_ = 0;
};

}  // namespace

ROTA_PLUGIN(ShortestFirst)
