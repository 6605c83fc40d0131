// First come, first served.
#include <rota/plugin.hpp>

namespace {

using namespace rota::plugin;

class Fcfs : public Policy {
 public:
  explicit Fcfs(const Parameters& parameters)
      : strict_(parameters.flag("strict")), depth_(parameters.number("queue-depth")) {}

  static Description describe() {
    return {.uses = {"queue-depth"},
            .declares = {{"strict", Parameter::Type::flag, "true",
                          "If false, a job may pass onto workers that no job ahead could use"}}};
  }

  void run(Pass& pass) override {
    if (!strict_) pass.limit_depth(depth_);
    for (Job* job = pass.first(); job != nullptr; job = pass.next(job)) {
      while (pass.is_waiting(job) && start_now(pass, job)) {
      }
      if (pass.is_waiting(job) && (strict_ || !pass.fence(job))) break;
    }
    pass.allow_successors(true);
  }

 private:
  static bool start_now(Pass& pass, Job* job) {
    const auto slot = pass.fit_now(job);
    return slot && pass.start(job, *slot);
  }

  bool strict_;
  std::int64_t depth_;
};

}  // namespace

ROTA_PLUGIN(Fcfs)
