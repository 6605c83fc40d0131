#include "actors/worker/idle_interpreters.hpp"

#include <algorithm>

#include "actors/worker/gpu_detection.hpp"

namespace rota::actors {
namespace {

/// An idle interpreter has no memory reserved, so one that has used this much makes way for a task
/// that states its memory.
constexpr std::int64_t large_interpreter_bytes = std::int64_t{512} << 20U;

bool can_run(const IdleInterpreters::Entry& entry, const Spawn& spawn) {
  return !entry.is_leaving && entry.interpreter.can_run(spawn);
}

bool shares_a_gpu(const IdleInterpreters::Entry& entry, const Spawn& spawn) {
  if (entry.interpreter.gpus.empty() || spawn.gpus.visible.empty()) return false;
  const auto held = parse_visible_gpus(entry.interpreter.gpus);
  return std::ranges::find_first_of(held, parse_visible_gpus(spawn.gpus.visible)) != held.end();
}

}  // namespace

std::optional<IdleInterpreters::Entry> IdleInterpreters::take_for(const Spawn& spawn) {
  const auto found = std::find_if(entries_.rbegin(), entries_.rend(),
                                  [&](const Entry& entry) { return can_run(entry, spawn); });
  return found == entries_.rend() ? std::nullopt : remove(found->keeper);
}

std::optional<IdleInterpreters::Entry> IdleInterpreters::remove(int keeper) {
  const auto found = std::ranges::find(entries_, keeper, &Entry::keeper);
  if (found == entries_.end()) return std::nullopt;
  auto entry = std::move(*found);
  entries_.erase(found);
  return entry;
}

std::vector<IdleInterpreters::Entry> IdleInterpreters::dismiss_for(const Spawn& spawn,
                                                                   bool needs_keeper) {
  const auto is_of_use = [&](const Entry& entry) { return can_run(entry, spawn); };
  const bool starts_anew = std::ranges::none_of(entries_, is_of_use);
  auto staying = static_cast<std::size_t>(std::ranges::count(entries_, false, &Entry::is_leaving));
  bool wants_any = needs_keeper && staying == entries_.size();
  std::vector<Entry> dismissed;
  for (auto& entry : entries_) {
    if (entry.is_leaving || is_of_use(entry)) continue;
    const bool takes_memory = starts_anew && spawn.request.each.mem_bytes > 0 &&
                              entry.interpreter.peak_mem_bytes > large_interpreter_bytes;
    const bool is_surplus = starts_anew && spawn.call && staying >= most_;
    if (!std::exchange(wants_any, false) && !takes_memory && !is_surplus &&
        !shares_a_gpu(entry, spawn))
      continue;
    entry.is_leaving = true;
    --staying;
    dismissed.push_back(entry);
  }
  return dismissed;
}

bool IdleInterpreters::holds_gpu_of(const Spawn& spawn) const {
  return std::ranges::any_of(
      entries_, [&](const Entry& entry) { return entry.is_leaving && shares_a_gpu(entry, spawn); });
}

}  // namespace rota::actors
