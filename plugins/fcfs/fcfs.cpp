// Starts jobs in their order: first come, first served. Unless it is strict, a job may pass the
// waiting jobs ahead of it onto workers that none of them could use.
#include <rota/plugin.hpp>

namespace {

using namespace rota::plugin;

class Fcfs : public Policy {
 public:
  explicit Fcfs(const Parameters& parameters)
      : strict_(parameters.flag("strict")), depth_(parameters.number("queue-depth")) {}

  static Description describe() {
    return {.uses = {"queue-depth"},
            .declares = {
                {.name = "strict",
                 .type = Parameter::Type::flag,
                 .default_value = "true",
                 .meaning = "If false, a job may pass onto workers that no job ahead could use"}}};
  }

  void run(Pass& pass) override {
    if (!strict_) pass.limit_depth(depth_);
    for (Job* job = pass.first(); job != nullptr; job = pass.next(job)) {
      start_what_fits(pass, job);
      if (!pass.is_waiting(job)) continue;
      if (strict_) break;
      const bool is_any_worker_left = pass.fence(job);
      if (!is_any_worker_left) break;
    }
    pass.allow_successors(true);
  }

 private:
  static void start_what_fits(Pass& pass, Job* job) {
    while (pass.is_waiting(job)) {
      const auto slot = pass.fit_now(job);
      if (!slot || !pass.start(job, *slot)) return;
    }
  }

  bool strict_;
  std::int64_t depth_;
};

}  // namespace

ROTA_PLUGIN(Fcfs)
