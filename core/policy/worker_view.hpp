#pragma once

#include <map>
#include <string>

#include "core/model/free_resources.hpp"
#include "core/model/inline_vector.hpp"
#include "core/policy/gpu_plan.hpp"
#include "core/policy/shape.hpp"

namespace rota::policy {

/// A slot is a start time, with a worker for each of a job's nodes.
struct Slot {
  TimePoint start{};
  InlineVector<WorkerId> workers;

  bool operator==(const Slot&) const = default;
};

/// A restriction keeps jobs off a worker during one pass, for the sake of `job`.
struct Restriction {
  std::uint64_t pass = 0;
  JobId job{};
};

/// This is what the policy knows of one worker. `WorkerTable` owns it and keeps it true, and
/// `Claims` writes `claim`, `claimed` and `fence`.
struct WorkerView {
  WorkerId id{};
  std::string name;
  std::size_t place = 0;        ///< This counts the present workers that joined before it.
  std::uint64_t opened_at = 0;  ///< This was its latest opening.
  Resources capacity;
  Taints taints;
  std::uint64_t kind = 0;        ///< Workers with equal capacities and taints have the same number.
  bool open = false;             ///< The worker takes new tasks.
  bool is_failing = false;       ///< The tasks of one job after another have failed on it.
  bool is_disk_crowded = false;  ///< For now, it takes no task that stages files.
  LabelBits label_bits = 0;
  TimePoint ends = never;
  std::int64_t reserved_tasks = 0;
  Restriction claim;  ///< This stops a job without a limit that would leave less than `claimed`.
  Resources claimed;
  Restriction fence;        ///< This stops every job.
  FreeResources resources;  ///< This has what is free at this moment, whatever is reserved.
  Profile profile;          ///< This has what is free over time, beside the reservations.
  GpuPlan gpus;
  Labels labels;
  std::map<const Shape*, std::int64_t> running;  ///< This counts the running tasks of each shape.
  DeviceIds gpu_ids;                             ///< A slice has these GPUs.
  /// This is set while children that never end run here, and has what they leave.
  std::optional<Resources> beside_lasting;

  Need need_for(const Resources& taken) const { return {capacity, taken}; }
  /// Returns whether the worker is large enough for the request, which tolerates its taints.
  bool accepts(const Request& request) const {
    return request.suits(capacity) &&
           (taints.empty() || request.rules->untolerated(taints) == nullptr);
  }
  /// Returns whether the worker refuses the shape for now, because it has no room for staged files.
  bool is_too_crowded_for(const Shape& shape) const {
    return is_disk_crowded && shape.request.stages_files;
  }
};

}  // namespace rota::policy
