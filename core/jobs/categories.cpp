#include "core/jobs/categories.hpp"

#include <algorithm>
#include <bit>

namespace rota::jobs {
namespace {

/// Returns a quarter more than the peak, but at least `least`, rounded up to four binary digits.
std::int64_t with_margin(std::int64_t peak, std::int64_t least) {
  if (peak == 0) return 0;
  const auto wanted = static_cast<std::uint64_t>(std::max(peak + peak / 4, least));
  const auto step = std::bit_floor(wanted) / 8;
  return static_cast<std::int64_t>((wanted + step - 1) / step * step);
}

}  // namespace

Footprint Categories::need_of(const std::string& name) const {
  const auto found = known_.find(name);
  if (found == known_.end()) return {};
  auto peak = found->second.peak;
  peak.raise_to(found->second.earlier_peak);
  return {with_margin(peak.mem_bytes, smallest.mem_bytes),
          with_margin(peak.disk_bytes, smallest.disk_bytes)};
}

std::vector<record::CategoryChanged> Categories::observe(const std::string& name,
                                                         const Footprint& used, TimePoint now) {
  std::vector<record::CategoryChanged> records;
  if (known_.size() >= most_categories && !known_.contains(name)) {
    const auto oldest = std::ranges::min_element(
        known_, {}, [](const auto& entry) { return entry.second.last_used; });
    records.push_back({oldest->first, {}});
    known_.erase(oldest);
  }
  const auto before = need_of(name);
  auto& category = known_[name];
  if (category.tasks >= window) category = {.earlier_peak = category.peak};
  category.peak.raise_to(used);
  ++category.tasks;
  category.last_used = now;
  if (need_of(name) != before) records.push_back({name, category});
  return records;
}

}  // namespace rota::jobs
