#include "core/model/child.hpp"

#include <algorithm>

#include "core/model/text.hpp"

namespace rota::inline model {
namespace {

/// Mixes a number as SplitMix64 does, so that each bit of the result depends on all of its bits.
std::uint64_t mixed(std::uint64_t number) {
  number = (number ^ (number >> 30U)) * 0xbf58'476d'1ce4'e5b9U;
  number = (number ^ (number >> 27U)) * 0x94d0'49bb'1331'11ebU;
  return number ^ (number >> 31U);
}

/// Returns `amount` times `count`, but no more than `Amounts::no_limit`.
std::int64_t bounded_product(std::int64_t amount, std::int64_t count) {
  std::int64_t product = 0;
  if (__builtin_mul_overflow(amount, count, &product)) return Amounts::no_limit;
  return std::min(product, Amounts::no_limit);
}

void add_ids(DeviceIds& ids, const DeviceIds& others, std::int64_t sign) {
  std::erase_if(ids, [&](std::uint32_t id) { return std::ranges::count(others, id) > 0; });
  if (sign > 0) ids.insert(ids.end(), others.begin(), others.end());
}

}  // namespace

InstanceId ChildId::number_below(InstanceId parent) const {
  // This bit keeps the number from being 0 or the root's.
  constexpr std::uint64_t is_descendant = 2;
  return InstanceId{mixed(mixed(mixed(raw(parent)) + raw(job)) + run) | is_descendant};
}

Amounts Amounts::of(const Resources& each, std::int64_t count) {
  return {bounded_product(each.cpus_milli, count), bounded_product(each.mem_bytes, count),
          bounded_product(each.gpus_milli, count)};
}

void Amounts::add(const Amounts& other, std::int64_t times) {
  for (const auto kind : amount_kinds)
    this->*kind = std::min(this->*kind + bounded_product(other.*kind, times), no_limit);
}

bool Amounts::covers(const Amounts& need) const {
  return std::ranges::all_of(amount_kinds, [&](auto kind) { return this->*kind >= need.*kind; });
}

std::string amounts_text(const Amounts& amounts) {
  std::string text;
  constexpr std::array names{"cpus", "mem", "gpus"};
  for (std::size_t nth = 0; nth < names.size(); ++nth) {
    const auto amount = amounts.*amount_kinds.at(nth);
    if (amount <= 0 || amount >= Amounts::no_limit) continue;
    text += (text.empty() ? "" : ", ") + amount_text(names.at(nth), amount);
  }
  return text.empty() ? "nothing" : text;
}

bool Elasticity::is_valid() const {
  return share.covers({}) && limit.covers(share) && Elasticity{}.limit.covers(limit) &&
         weight_milli > 0 && reclaim_after >= Duration{};
}

std::string Elasticity::text() const {
  auto text = share == Amounts{} ? "no share" : "a share of " + amounts_text(share);
  if (limit != Elasticity{}.limit) text += ", a limit of " + amounts_text(limit);
  if (weight_milli != whole) text += ", weight " + milli_text(weight_milli);
  if (reclaim_after != endless) text += ", reclaim after " + duration_text(reclaim_after);
  return text;
}

bool ChildSize::holds(const Request& task, std::int64_t overcommit_milli) const {
  if (elasticity) {
    auto need = Amounts::of(task);
    need.gpus_milli = (task.each.gpus_milli + whole - 1) / whole * whole * task.nodes;
    return elasticity->limit.covers(need);
  }
  Request room{.each = request.each.overcommitted(overcommit_milli), .nodes = request.nodes};
  // Nobody knows how much memory such a child has until it has workers.
  if (room.each.mem_bytes == 0) room.each.mem_bytes = task.each.mem_bytes;
  return room.holds(task);
}

std::string ChildSize::text() const {
  if (!elasticity) return request_text(request);
  if (elasticity->limit == Elasticity{}.limit) return "no limit";
  return "a limit of " + amounts_text(elasticity->limit);
}

void Slice::add(const Slice& other, std::int64_t sign) {
  capacity.add(other.capacity, sign);
  std::erase_if(capacity.named, [](const auto& count) { return count.second == 0; });
  add_ids(gpus, other.gpus, sign);
  add_ids(cores, other.cores, sign);
}

bool Slice::is_sound() const {
  // Each id up to the highest takes memory in the books.
  constexpr std::uint32_t most_devices = 1'000'000;
  const auto is_id = [](std::uint32_t id) { return id < most_devices; };
  return capacity.covers({}) && most_of(capacity, {.cpus_milli = 1}).is_sound() &&
         capacity.gpus_milli == std::ssize(gpus) * whole && std::ranges::all_of(gpus, is_id) &&
         std::ranges::all_of(cores, is_id);
}

}  // namespace rota::inline model
