#include "core/resource/room.hpp"

namespace rota::resource {
namespace {

std::size_t cores_with_ids(const Resources& capacity, bool can_pin) {
  // A worker may declare any number of CPUs, and each core that has an id takes memory.
  constexpr std::int64_t most_cores = 1'000'000;
  if (!can_pin || capacity.cpus_milli > most_cores * whole) return 0;
  return static_cast<std::size_t>(capacity.cpus_milli / whole);
}

}  // namespace

Room::Room(const Resources& capacity, bool can_pin)
    : capacity_(capacity), amounts_(capacity), cores_(cores_with_ids(capacity, can_pin)) {}

Resources Room::allocated() const {
  auto allocated = capacity_;
  allocated.add(amounts_.free(), -1);
  return allocated;
}

DeviceIds Room::pick_cores(const Request& request, const DeviceIds& present) const {
  if (!request.pin) return {};
  const auto amount = request.each.cpus_milli;
  if (!present.empty()) {
    if (auto kept = cores_.pick_after(present, amount)) return std::move(*kept);
  }
  return cores_.pick(amount).value_or(DeviceIds{});
}

bool Room::has_cores_for(const Resources& need, const Part& part) const {
  return part.cores.empty() || cores_.can_take(part.cores, need.cpus_milli);
}

void Room::take(const Resources& need, const Part& part) {
  amounts_.take(need, part.gpus);
  cores_.take(part.cores, need.cpus_milli, 1);
}

void Room::give_back(const Resources& need, const Part& part) {
  amounts_.give_back(need, part.gpus);
  cores_.take(part.cores, need.cpus_milli, -1);
}

void Room::set_memory(std::int64_t bytes) {
  amounts_.add_memory(bytes - capacity_.mem_bytes);
  capacity_.mem_bytes = bytes;
}

bool Room::operator==(const Room& other) const {
  // `covers` takes a named count of 0 to equal one that is absent, as `==` would not.
  return capacity_ == other.capacity_ && amounts_.free().covers(other.amounts_.free()) &&
         other.amounts_.free().covers(amounts_.free()) &&
         amounts_.gpus().used_milli() == other.amounts_.gpus().used_milli() &&
         cores_.used_milli() == other.cores_.used_milli();
}

}  // namespace rota::resource
