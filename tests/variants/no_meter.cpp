// The benchmark links this in place of the meter, to measure what the accounting costs.
#include "os/meter.hpp"

namespace rota::os {

Busy::Busy(Work /*work*/, SerialUnit /*unit*/) {}
Busy::Busy(Work /*work*/) {}
Busy::Busy(Within /*within*/) {}
Busy::Busy(std::nullopt_t /*idle*/) {}
Busy::~Busy() {}
void Busy::turn_to(Work /*work*/) {}
void count_activity(const std::function<void(Activity&)>& /*change*/) {}
Costs take_costs() { return {}; }
Activity take_activity() { return {}; }

}  // namespace rota::os
