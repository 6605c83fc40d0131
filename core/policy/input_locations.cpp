#include "core/policy/input_locations.hpp"

#include <algorithm>

namespace rota::policy {

void InputLocations::on_news(WorkerId worker, const CacheNews& news) {
  if (news.is_all) forget(worker);
  auto& cache = caches_[worker];
  cache.bytes = news.bytes;
  for (const auto& [key, bytes] : news.inputs) {
    if (bytes == 0) {
      if (cache.inputs.erase(key) > 0) unlist(key, worker);
    } else if (cache.inputs.insert_or_assign(key, bytes).second) {
      holders_[key].push_back(worker);
    }
  }
}

void InputLocations::forget(WorkerId worker) {
  const auto node = caches_.extract(worker);
  if (!node) return;
  for (const auto& input : node.mapped().inputs) unlist(input.first, worker);
}

void InputLocations::unlist(InputKey key, WorkerId worker) {
  auto& holders = existing(holders_, key);
  std::erase(holders, worker);
  if (holders.empty()) holders_.erase(key);
}

std::int64_t InputLocations::cache_bytes(WorkerId worker) const {
  const auto found = caches_.find(worker);
  return found == caches_.end() ? 0 : found->second.bytes;
}

std::int64_t InputLocations::bytes_held(WorkerId worker, const std::vector<InputKey>& keys) const {
  const auto cache = caches_.find(worker);
  if (cache == caches_.end()) return 0;
  const auto& inputs = cache->second.inputs;
  std::int64_t bytes = 0;
  for (const auto key : keys) {
    if (const auto input = inputs.find(key); input != inputs.end()) bytes += input->second;
  }
  return bytes;
}

std::vector<InputKey> InputLocations::known_keys(const WaitingJob& job) const {
  constexpr std::size_t most_keys = 64;
  if (holders_.empty() || job.ready.empty()) return {};
  std::vector<InputKey> keys;
  for (const auto& input : inputs_of(*job.entry.inputs, job.id(), job.ready.front())) {
    const auto key = key_of_input(input.path);
    if (keys.size() < most_keys && holders_.contains(key)) keys.push_back(key);
  }
  return keys;
}

std::optional<WorkerId> InputLocations::best_for(const WaitingJob& job, WorkerId rival,
                                                 const Matcher::WorkerTest& will_do) const {
  const auto keys = known_keys(job);
  std::optional<WorkerId> best;
  auto most = bytes_held(rival, keys);
  // A worker with more bytes than the best so far must have an input that the best one lacks. A new
  // best may lack an input that an earlier one had, so each round looks at all that are left.
  const auto best_lacks = [&](InputKey key) {
    return bytes_held(best.value_or(rival), {key}) == 0;
  };
  auto unsearched = keys;
  for (auto key = std::ranges::find_if(unsearched, best_lacks); key != unsearched.end();
       key = std::ranges::find_if(unsearched, best_lacks)) {
    for (const auto worker : existing(holders_, *key)) {
      if (!will_do(worker)) continue;
      if (const auto bytes = bytes_held(worker, keys); bytes > most) {
        best = worker;
        most = bytes;
      }
      if (keys.size() == 1) break;
    }
    unsearched.erase(key);
  }
  return best;
}

void InputLocations::check_invariants() const {
  std::size_t listed = 0;
  for (const auto& [key, workers] : holders_) {
    ROTA_ASSERT(!workers.empty());
    for (const auto worker : workers) ROTA_ASSERT(existing(caches_, worker).inputs.contains(key));
    listed += workers.size();
  }
  std::size_t cached = 0;
  for (const auto& [worker, cache] : caches_) cached += cache.inputs.size();
  ROTA_ASSERT(listed == cached);
}

}  // namespace rota::policy
