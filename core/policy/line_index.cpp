#include "core/policy/line_index.hpp"

#include <utility>

namespace rota::policy {

void LineIndex::erase(WaitingJob& job) {
  auto* line = std::exchange(job.line, nullptr);
  if (line == nullptr) {
    unsorted_.erase(job.order_key());
    return;
  }
  const bool was_front = line->jobs.begin()->second == &job;
  line->jobs.erase(job.order_key());
  if (!was_front) return;
  fronts_.erase(job.order_key());
  if (line->jobs.empty()) {
    lines_.erase({line->priority, line->key});
  } else {
    fronts_.insert(*line->jobs.begin());
  }
}

void LineIndex::sort(const std::function<LineKey(WaitingJob&)>& key_of) {
  while (!unsorted_.empty()) {
    auto& job = *unsorted_.begin()->second;
    const auto key = key_of(job);  // If this throws, the job stays unsorted.
    const auto priority = job.order_key().priority;
    auto& line = lines_.try_emplace({priority, key}, Line{priority, key}).first->second;
    job.line = &line;
    const auto added = line.jobs.insert(line.jobs.end(), unsorted_.extract(unsorted_.begin()));
    if (added != line.jobs.begin()) continue;
    if (line.jobs.size() > 1) fronts_.erase(std::next(added)->first);
    fronts_.insert(*added);
  }
}

void LineIndex::clear() {
  for (auto& [name, line] : lines_) {
    for (auto& [key, job] : line.jobs) job->line = nullptr;
  }
  *this = {};
}

WaitingJob* LineIndex::next(const WaitingJob& job, const LineKey& key) const {
  const auto line = lines_.find({job.order_key().priority, key});
  if (line == lines_.end()) return nullptr;
  const auto found = line->second.jobs.upper_bound(job.order_key());
  return found == line->second.jobs.end() ? nullptr : found->second;
}

std::size_t LineIndex::jobs() const {
  auto count = unsorted_.size();
  for (const auto& [name, line] : lines_) count += line.jobs.size();
  ROTA_ASSERT(fronts_.size() == lines_.size());
  return count;
}

}  // namespace rota::policy
