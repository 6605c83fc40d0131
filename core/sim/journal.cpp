#include "core/sim/journal.hpp"

#include <utility>

#include "core/model/assert.hpp"

namespace rota::sim {

ReplayJournal::ReplayJournal(const Workload& workload, const ReplayClient& client) {
  for (const auto& job : workload.jobs) {
    for (const auto& dependency : job.options->dependencies) {
      const auto index = raw(dependency.on.job) - 1;
      const auto id = client.id_at(index);
      auto& stored = prerequisites_[id];
      if (stored.program.options) continue;
      stored.id = id;
      // The job is looked up only once it has ended, when none of its other options matters.
      stored.program.options = share(JobOptions{.indices = workload.jobs[index].options->indices});
    }
  }
}

void ReplayJournal::on_write(const Write& write) {
  written_ = write.batch;
  is_awaited_ = is_awaited_ || write.urgent;
  for (const auto& entry : write.records) {
    const auto* ended = std::get_if<record::TasksEnded>(&entry);
    if (ended == nullptr) continue;
    const auto found = prerequisites_.find(ended->job);
    if (found == prerequisites_.end()) continue;
    auto& ends = found->second.ends;
    if (ends.empty() || ends.back().state != ended->state)
      ends.push_back({.state = ended->state, .reason = ended->reason});
    ends.back().tasks.insert(ended->tasks);
  }
}

void ReplayJournal::answer(Lookup& lookup) const {
  for (const auto id : lookup.ids) lookup.jobs.push_back(existing(prerequisites_, id));
}

std::optional<Written> ReplayJournal::take_confirmation() {
  constexpr Batch most_unconfirmed = 16;
  const bool is_awaited = std::exchange(is_awaited_, false);
  if (!is_awaited && written_ < confirmed_ + most_unconfirmed) return std::nullopt;
  confirmed_ = written_;
  return Written{confirmed_};
}

}  // namespace rota::sim
