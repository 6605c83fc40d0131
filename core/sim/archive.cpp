#include "core/sim/archive.hpp"

#include <utility>

namespace rota::sim {

Archive::Archive(const Workload& workload, const Arrivals& arrivals) {
  for (const auto& job : workload.jobs) {
    for (const auto& dependency : job.options->dependencies) {
      const auto place = raw(dependency.on.job) - 1;
      auto& stored = prerequisites_[arrivals.id_at(place)];
      stored.id = arrivals.id_at(place);
      // It is asked for only once it has ended, when nothing else about it matters.
      if (!stored.program.options)
        stored.program.options =
            share(JobOptions{.indices = workload.jobs[place].options->indices});
    }
  }
}

void Archive::on_write(const Write& write) {
  written_ = write.batch;
  urgent_ = urgent_ || write.urgent;
  for (const auto& entry : write.records) {
    const auto* ended = std::get_if<record::TasksEnded>(&entry);
    const auto found = ended != nullptr ? prerequisites_.find(ended->job) : prerequisites_.end();
    if (found == prerequisites_.end()) continue;
    auto& ends = found->second.ends;
    if (ends.empty() || ends.back().state != ended->state)
      ends.push_back({ended->state, ended->reason, {}});
    ends.back().tasks.insert(ended->tasks);
  }
}

void Archive::fill(Lookup& lookup) const {
  for (const auto id : lookup.ids) lookup.jobs.push_back(prerequisites_.at(id));
}

std::optional<Written> Archive::take_confirmation() {
  constexpr Batch most_unconfirmed = 16;
  if (!std::exchange(urgent_, false) && written_ < confirmed_ + most_unconfirmed)
    return std::nullopt;
  return Written{confirmed_ = written_};
}

}  // namespace rota::sim
