#include "core/model/resources.hpp"

#include <algorithm>
#include <array>

namespace rota::inline model {
namespace {

constexpr std::int64_t most_of_an_amount = std::int64_t{1} << 61U;

constexpr std::array<std::pair<std::string_view, std::int64_t Resources::*>, 4> basic_kinds{
    {{"cpus", &Resources::cpus_milli},
     {"mem", &Resources::mem_bytes},
     {"gpus", &Resources::gpus_milli},
     {"disk", &Resources::disk_bytes}}};

template <class Choose>
Resources combine(const Resources& one, const Resources& other, Choose choose) {
  Resources result;
  for (const auto& [name, kind] : basic_kinds) result.*kind = choose(one.*kind, other.*kind);
  for (const auto* side : {&one, &other}) {
    for (const auto& entry : side->named) {
      const auto count = choose(one.count(entry.first), other.count(entry.first));
      if (count > 0) result.set_count(entry.first, count);
    }
  }
  return result;
}

}  // namespace

Resources least_of(const Resources& one, const Resources& other) {
  return combine(one, other, std::ranges::min);
}

Resources most_of(const Resources& one, const Resources& other) {
  return combine(one, other, std::ranges::max);
}

Resources without(Resources all, const Resources& part) {
  all.add(part, -1);
  return most_of(all, {});
}

std::int64_t Request::slots_for(const Request& task) const {
  if (!holds(task)) return 0;
  auto on_each = each.cpus_milli;
  for (const auto& name : Resources{}.lacking(task.each))
    on_each = std::min(on_each, each.amount_of(name) / task.each.amount_of(name));
  return on_each * nodes / task.nodes;
}

std::int64_t Resources::count(std::string_view name) const {
  for (const auto& [key, amount] : named) {
    if (key == name) return amount;
  }
  return 0;
}

void Resources::set_count(std::string_view name, std::int64_t amount) {
  auto place = std::ranges::find_if(named, [&](const auto& entry) { return entry.first >= name; });
  if (place == named.end() || place->first != name) place = named.emplace(place, name, 0);
  place->second = amount;
}

void Resources::add(const Resources& other, std::int64_t sign) {
  cpus_milli += sign * other.cpus_milli;
  mem_bytes += sign * other.mem_bytes;
  gpus_milli += sign * other.gpus_milli;
  disk_bytes += sign * other.disk_bytes;
  for (const auto& [name, amount] : other.named) set_count(name, count(name) + sign * amount);
}

bool Resources::covers_counts(const Resources& need) const {
  return std::ranges::all_of(need.named,
                             [&](const auto& entry) { return count(entry.first) >= entry.second; });
}

Resources Resources::overcommitted(std::int64_t factor_milli) const {
  auto result = *this;
  const auto bytes = static_cast<long double>(mem_bytes) * factor_milli / whole;
  result.mem_bytes = static_cast<std::int64_t>(std::min<long double>(bytes, most_of_an_amount));
  return result;
}

bool Resources::is_sound() const {
  constexpr auto most = most_of_an_amount;
  const Resources largest{10'000'000'000 * whole, most, 1'000'000 * whole, most, named};
  const auto is_count = [&](const auto& entry) {
    return entry.second >= 0 && entry.second <= most;
  };
  return covers({.cpus_milli = 1}) && largest.covers(*this) &&
         std::ranges::all_of(named, is_count) &&
         std::ranges::adjacent_find(named, std::greater_equal{},
                                    &std::pair<std::string, std::int64_t>::first) == named.end();
}

bool Request::is_sound() const {
  return each.is_sound() && nodes > 0 && limit > Duration{} &&
         (limit == endless || limit <= longest_length) && grace >= Duration{} &&
         grace <= longest_length;
}

std::int64_t Resources::amount_of(std::string_view name) const {
  for (const auto& [key, kind] : basic_kinds) {
    if (key == name) return this->*kind;
  }
  return count(name);
}

std::vector<std::string> Resources::lacking(const Resources& need) const {
  std::vector<std::string> names;
  for (const auto& [name, kind] : basic_kinds) {
    if (need.*kind > 0 && this->*kind < need.*kind) names.emplace_back(name);
  }
  for (const auto& [name, amount] : need.named) {
    if (amount > 0 && count(name) < amount) names.push_back(name);
  }
  return names;
}

double Resources::shortfall(const Resources& need) const {
  double sum = 0;
  for (const auto& name : lacking(need)) {
    sum += 1 - static_cast<double>(amount_of(name)) / static_cast<double>(need.amount_of(name));
  }
  return sum;
}

}  // namespace rota::inline model
