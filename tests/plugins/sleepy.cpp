// First come, first served, with a delay that a test can switch on for each task that it places.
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
      rota::test::delay_if_asked("plugin");
    }
  }
};

}  // namespace

ROTA_PLUGIN(Sleepy)
