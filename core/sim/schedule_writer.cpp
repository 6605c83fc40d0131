#include "core/sim/schedule_writer.hpp"

#include "core/model/errors.hpp"
#include "core/model/text.hpp"

namespace rota::sim {

ScheduleWriter::ScheduleWriter(const Workload& workload) {
  std::uint32_t tasks = 0;
  first_task_.reserve(workload.jobs.size());
  for (const auto& job : workload.jobs) {
    first_task_.push_back(tasks);
    tasks += job.options->indices.tasks();
    if (tasks > Workload::most_tasks)
      throw InputError("a replay holds at most " + counted(Workload::most_tasks, "task"));
  }
  schedule_.tasks.resize(tasks);
  schedule_.seats.reserve(tasks);
}

void ScheduleWriter::record_start(std::uint32_t task, const Attempt& attempt,
                                  std::uint32_t (*index_of)(WorkerId)) {
  auto& seats = schedule_.seats;
  const auto first_seat = static_cast<std::uint32_t>(seats.size());
  for (const auto& part : attempt.parts) {
    const auto worker = index_of(part.worker);
    if (part.gpus.empty()) seats.push_back({.worker = worker});
    for (const auto gpu : part.gpus) seats.push_back({.worker = worker, .gpu = gpu});
  }
  schedule_.tasks[task] = {.start = attempt.start.time_since_epoch(),
                           .first_seat = first_seat,
                           .seats = static_cast<std::uint32_t>(seats.size()) - first_seat,
                           .backfilled = attempt.backfilled};
}

}  // namespace rota::sim
