// Under conservative backfill, a job may start early only if that delays none of the reserved jobs.
#include <rota/backfill.hpp>

namespace {

using namespace rota::plugin;

class Conservative : public Backfill {
 public:
  explicit Conservative(const Parameters& parameters)
      : Backfill(parameters.number("queue-depth"), parameters.number("reservation-depth")) {}

  static Description describe() { return {.uses = {"queue-depth", "reservation-depth"}}; }
};

}  // namespace

ROTA_PLUGIN(Conservative)
