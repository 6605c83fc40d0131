// This plugin starts jobs in order, and sleeps after each task that it places. The delay is
// `EACH_TASK_MS` if that is defined, and otherwise one that a test can switch on.
#include <rota/plugin.hpp>

#include "tests/variants/delay.hpp"

namespace {

using namespace rota::plugin;

class Sleepy : public Policy {
 public:
  explicit Sleepy(const Parameters& /*parameters*/) {}
  static Description describe() { return {}; }

  void run(Pass& pass) override {
    while (Job* job = pass.first()) {
      const auto slot = pass.fit_now(job);
      if (!slot || !pass.start(job, *slot)) return;
#ifdef EACH_TASK_MS
      std::this_thread::sleep_for(std::chrono::milliseconds{EACH_TASK_MS});
#else
      rota::test::delay_if_asked("plugin");
#endif
    }
  }
};

}  // namespace

ROTA_PLUGIN(Sleepy)
