#include "daemon/overhead/snapshot.hpp"

#include <fmt/core.h>

#include "cli/output/terminal.hpp"
#include "config/units.hpp"

namespace rota::daemon {

Duration span_of(const config::Options& options) {
  const auto since = options.get("since");
  return since ? config::parse_duration("--since", *since) : endless;
}

actors::Snapshot take_snapshot(client::Client& client, Duration span) {
  auto snapshot = actors::Snapshot::take(client, span);
  if (const auto silent = snapshot.accounts.silent; silent > 0)
    cli::warn(fmt::format(
        "{} of the instance's processes did not answer, so their latest costs are missing",
        silent));
  return snapshot;
}

std::vector<WorkerInfo> workers_of(const actors::Snapshot& snapshot) {
  std::vector<WorkerInfo> workers;
  for (const auto& row : snapshot.workers.rows) {
    if (row.state == "up") workers.push_back(row.info);
  }
  return workers;
}

std::int64_t present_slots(const actors::Snapshot& snapshot) {
  std::int64_t slots = 0;
  for (const auto& worker : workers_of(snapshot)) slots += worker.capacity.cpus_milli / whole;
  return slots;
}

overhead::Prediction predict_from(const actors::Snapshot& snapshot,
                                  const overhead::Campaign& work) {
  return overhead::predict(snapshot.accounts.period->busiest, work,
                           overhead::cores_behind(work.slots, workers_of(snapshot)));
}

}  // namespace rota::daemon
