// Fetches an instance's measurements, for `rota overhead` and `rota report`.
#pragma once

#include "actors/metrics/snapshot.hpp"
#include "config/options.hpp"
#include "core/overhead/model.hpp"

namespace rota::daemon {

/// Returns the value of `--since`, or `endless` if it is not given.
Duration span_of(const config::Options& options);
/// Asks for the measurements of the last `span`, and warns if some process does not answer.
actors::Snapshot take_snapshot(client::Client& client, Duration span);

/// Returns the workers that are up.
std::vector<WorkerInfo> workers_of(const actors::Snapshot& snapshot);
/// Returns the number of whole CPUs that those workers have.
std::int64_t present_slots(const actors::Snapshot& snapshot);
/// Predicts how the work would go, from the costs of the instance's busiest time.
overhead::Prediction predict_from(const actors::Snapshot& snapshot, const overhead::Campaign& work);

}  // namespace rota::daemon
