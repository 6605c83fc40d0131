#include "core/resource/room.hpp"

namespace rota::resource {
namespace {

std::size_t cores_with_ids(const Resources& capacity, bool can_pin) {
  // A worker may declare any number of CPUs, and each core that has an id takes memory.
  constexpr std::int64_t most_cores = 1'000'000;
  if (!can_pin || capacity.cpus_milli > most_cores * whole) return 0;
  return static_cast<std::size_t>(capacity.cpus_milli / whole);
}

/// An elastic lease has each of its cores whole, however many CPUs it has.
std::int64_t milli_on_cores(const Attempt& attempt, const Part& part) {
  return attempt.lease == LeaseKind::elastic ? std::ssize(part.cores) * whole
                                             : attempt.request.each.cpus_milli;
}

}  // namespace

Room::Room(const Resources& allocatable, const WorkerInfo& worker)
    : capacity_(allocatable),
      amounts_(allocatable, worker.slice_gpus),
      cores_(worker.is_slice ? Devices::only(worker.slice_cores)
                             : Devices{cores_with_ids(allocatable, worker.can_pin)}),
      slice_gpus_(worker.slice_gpus) {}

Room Room::when_idle() const {
  auto idle = *this;
  idle.amounts_ = FreeResources{capacity_, slice_gpus_};
  idle.cores_ = idle_cores_;
  return idle;
}

std::int64_t Room::share_of_memory(std::int64_t cpus_milli) const {
  const auto share = static_cast<long double>(capacity_.mem_bytes) * cpus_milli /
                     std::max(capacity_.cpus_milli, cpus_milli);
  return std::max<std::int64_t>(std::min(static_cast<std::int64_t>(share), free().mem_bytes), 0);
}

DeviceIds Room::free_cores(std::int64_t count) const {
  DeviceIds ids;
  const auto& used = cores_.used_milli();
  for (std::uint32_t id = 0; id < used.size() && std::ssize(ids) < count; ++id) {
    if (used[id] == 0) ids.push_back(id);
  }
  return ids;
}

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

bool Room::has_cores_for(const Attempt& attempt, const Part& part) const {
  return part.cores.empty() || cores_.can_take(part.cores, milli_on_cores(attempt, part));
}

void Room::book(const Attempt& attempt, const Part& part, std::int64_t sign) {
  if (sign > 0) {
    amounts_.take(attempt.request.each, part.gpus);
  } else {
    amounts_.give_back(attempt.request.each, part.gpus);
  }
  cores_.take(part.cores, milli_on_cores(attempt, part), sign);
}

void Room::keep(const Resources& amounts, std::int64_t sign) {
  if (sign > 0) {
    amounts_.take(amounts, {});
  } else {
    amounts_.give_back(amounts, {});
  }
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
