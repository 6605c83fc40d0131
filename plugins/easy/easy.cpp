// Under EASY backfill, any job may start early if that cannot delay the first one that waits.
#include <rota/backfill.hpp>

namespace {

using namespace rota::plugin;

class Easy : public Backfill {
 public:
  explicit Easy(const Parameters& parameters) : Backfill(parameters.number("queue-depth"), 1) {}

  static Description describe() { return {.uses = {"queue-depth"}}; }
};

}  // namespace

ROTA_PLUGIN(Easy)
