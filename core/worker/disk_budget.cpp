#include "core/worker/disk_budget.hpp"

#include <algorithm>
#include <unordered_set>

#include "core/model/assert.hpp"

namespace rota::worker {
namespace {

/// Even a worker with fewer CPUs lets this many tasks send their outputs at once.
constexpr std::int64_t least_vacated_limit = 4;
/// A sandbox waits this long for outputs to leave the disk. Most are gone sooner than the task
/// could be offered again.
constexpr Duration patience_for_outputs = std::chrono::milliseconds{250};
constexpr std::size_t most_cached_files = 2 * most_staged_files;

}  // namespace

void DiskBudget::Usage::add(const Usage& other, std::int64_t sign) {
  held_bytes += sign * other.held_bytes;
  granted_bytes += sign * other.granted_bytes;
  expected_bytes += sign * other.expected_bytes;
  reserved += sign * other.reserved;
  started += sign * other.started;
  vacated += sign * other.vacated;
}

DiskBudget::SandboxId DiskBudget::join_line(Needs needs) {
  const SandboxId id{++last_id_};
  most_vacated_ = std::max(needs.worker_cpus, least_vacated_limit);
  accounts_[id].needs = std::move(needs);
  line_.push_back(id);
  return id;
}

bool DiskBudget::may_try(SandboxId id) const {
  const auto& account = existing(accounts_, id);
  ROTA_ASSERT(account.phase == Phase::waiting);
  return account.needs.inputs.empty() || account.needs.has_other_ranks || line_.front() == id;
}

DiskBudget::Verdict DiskBudget::try_reserve(SandboxId id, std::optional<std::int64_t> free_bytes,
                                            Duration waited) {
  ROTA_ASSERT(may_try(id));
  auto& account = existing(accounts_, id);
  const auto& needs = account.needs;
  measure_disk(needs.worker_disk_bytes, free_bytes);
  const auto demand = demand_of(needs);
  if (totals_.reserved == 0 && demand.copy_bytes > disk_bytes_) return Verdict::too_large;
  // A rank goes ahead regardless, because sending it back would stop the ranks that have started.
  if (!needs.has_other_ranks) {
    const auto obstacle = find_obstacle(needs, demand, 0);
    if (obstacle == Obstacle::running_tasks) return Verdict::crowded;
    if (obstacle == Obstacle::outputs)
      return waited >= patience_for_outputs ? Verdict::crowded : Verdict::wait;
    // Others soon finish copying their files, and waiting for that may spare this one the bypass.
    if (find_obstacle(needs, demand, awaited_bytes_) != Obstacle::none) return Verdict::wait;
  }
  reserve(account, demand);
  line_.remove(id);
  evict_and_report();
  return Verdict::reserved;
}

void DiskBudget::measure_disk(std::int64_t declared_bytes, std::optional<std::int64_t> free_bytes) {
  const auto real = free_bytes ? *free_bytes + cache_.bytes() + totals_.held_bytes : declared_bytes;
  // Files that are still being fetched or copied count both as used and as free, which makes the
  // disk look too large. So the estimate may grow only while no file has readers.
  const auto trusted = awaited_bytes_ > 0 && disk_bytes_ > 0 ? std::min(real, disk_bytes_) : real;
  disk_bytes_ = declared_bytes > 0 ? std::min(declared_bytes, trusted) : trusted;
  // Any part of what the tasks hold, copy or will write may be on the disk by now.
  real_disk_bytes_ = std::clamp(real_disk_bytes_, real - totals_.held_bytes - awaited_bytes_,
                                real + totals_.expected_bytes);
}

std::int64_t DiskBudget::room_for_inputs() const {
  // An eighth is left for what tasks write without having said so.
  return std::min(disk_bytes_ - disk_bytes_ / 8, real_disk_bytes_ - totals_.expected_bytes);
}

DiskBudget::Demand DiskBudget::demand_of(const Needs& needs) const {
  Demand demand;
  std::unordered_set<std::string_view> seen;
  for (const auto* input : needs.inputs) {
    if (!needs.links_inputs) demand.copy_bytes += input->bytes;
    const auto* cached = cache_.find(input->digest);
    if (seen.insert(input->digest).second && (cached == nullptr || cached->readers == 0))
      demand.cache_bytes += input->bytes;
  }
  demand.expected_bytes = needs.known_bytes > 0 ? needs.known_bytes : demand.copy_bytes;
  return demand;
}

DiskBudget::Obstacle DiskBudget::find_obstacle(const Needs& needs, const Demand& demand,
                                               std::int64_t awaited_bytes) const {
  const auto needed = awaited_bytes + totals_.held_bytes + demand.copy_bytes;
  const bool inputs_overflow =
      demand.copy_bytes > 0 &&
      needed + (awaited_bytes > 0 ? demand.cache_bytes : 0) > room_for_inputs();
  const bool writes_overflow =
      demand.expected_bytes > 0 &&
      needed + totals_.expected_bytes + demand.expected_bytes > real_disk_bytes_;
  if (totals_.reserved > 0 && (inputs_overflow || writes_overflow))
    return totals_.vacated > 0 ? Obstacle::outputs : Obstacle::running_tasks;
  const bool grants_overflow = needed + totals_.granted_bytes + needs.granted_bytes > disk_bytes_;
  if (totals_.vacated >= most_vacated_ || (totals_.vacated > 0 && grants_overflow))
    return Obstacle::outputs;
  return Obstacle::none;
}

void DiskBudget::reserve(Account& account, const Demand& demand) {
  auto& needs = account.needs;
  if (awaited_bytes_ + totals_.held_bytes + demand.copy_bytes + demand.cache_bytes >
      room_for_inputs())
    needs.bypasses_cache = true;
  account.phase = Phase::copying;
  set_usage(account, {.held_bytes = demand.copy_bytes,
                      .granted_bytes = needs.granted_bytes,
                      .expected_bytes = demand.expected_bytes,
                      .reserved = 1});
  for (const auto* input : std::exchange(needs.inputs, {})) {
    if (needs.bypasses_cache || account.inputs.contains(input->digest)) continue;
    const auto file = cache_.use(input->digest, input->bytes);
    if (file->readers++ == 0) awaited_bytes_ += file->bytes;
    ++file->users;
    account.inputs[input->digest].file = file;
  }
}

void DiskBudget::set_usage(Account& account, const Usage& usage) {
  totals_.add(account.usage, -1);
  account.usage = usage;
  totals_.add(usage, 1);
}

bool DiskBudget::bypasses_cache(SandboxId id) const {
  return existing(accounts_, id).needs.bypasses_cache;
}

bool DiskBudget::begin_fetch(SandboxId id, const std::string& digest) {
  auto& input = existing(existing(accounts_, id).inputs, digest);
  if (input.file->state != File::State::wanted) return false;
  input.file->state = File::State::fetching;
  input.is_fetched_here = true;
  return true;
}

void DiskBudget::on_fetched(SandboxId id, const std::string& digest) {
  auto& input = existing(existing(accounts_, id).inputs, digest);
  ROTA_ASSERT(input.is_fetched_here && input.file->state == File::State::fetching);
  input.file->state = File::State::whole;
  input.is_fetched_here = false;
}

CacheIndex::File::State DiskBudget::state_of(SandboxId id, const std::string& digest) const {
  return existing(existing(accounts_, id).inputs, digest).file->state;
}

void DiskBudget::on_damaged(SandboxId id, const std::string& digest) {
  discard(*existing(existing(accounts_, id).inputs, digest).file);
}

void DiskBudget::announce(SandboxId id, const std::string& digest, InputKey key,
                          std::int64_t input_bytes) {
  cache_.announce(key, *existing(existing(accounts_, id).inputs, digest).file, input_bytes);
}

void DiskBudget::on_copied(SandboxId id) {
  auto& account = existing(accounts_, id);
  ROTA_ASSERT(account.phase == Phase::copying);
  stop_reading(account);
  account.phase = Phase::running;
  auto usage = account.usage;
  usage.started = 1;
  set_usage(account, usage);
  evict_and_report();
}

void DiskBudget::on_vacated(SandboxId id, std::int64_t bytes) {
  auto& account = existing(accounts_, id);
  ROTA_ASSERT(account.phase == Phase::running);
  account.phase = Phase::vacated;
  set_usage(account, {.held_bytes = bytes, .reserved = 1, .started = 1, .vacated = 1});
}

void DiskBudget::release(SandboxId id) {
  auto node = accounts_.extract(find_existing(accounts_, id));
  auto& account = node.mapped();
  if (account.phase == Phase::waiting) {
    line_.remove(id);
    return;
  }
  if (account.phase == Phase::copying) stop_reading(account);
  for (const auto& [digest, input] : account.inputs) --input.file->users;
  set_usage(account, {});
  evict_and_report();
}

void DiskBudget::clear_cache() {
  for (const auto& file : CacheIndex::Files{cache_.by_last_use()}) {
    if (file->state == File::State::whole) discard(*file);
  }
  evict_and_report();
}

void DiskBudget::stop_reading(Account& account) {
  for (auto& [digest, input] : account.inputs) {
    auto& file = *input.file;
    const bool was_last_reader = --file.readers == 0;
    if (was_last_reader) awaited_bytes_ -= file.bytes;
    // Nobody will finish a file that this sandbox was fetching, or start one that only it wanted.
    const bool is_half_fetched = std::exchange(input.is_fetched_here, false);
    if (is_half_fetched || (was_last_reader && file.state == File::State::wanted)) discard(file);
  }
}

void DiskBudget::discard(File& file) {
  if (file.state == File::State::removed) return;
  changes_.discarded.push_back(file.digest);
  cache_.remove(file);
}

void DiskBudget::evict_and_report() {
  const auto& files = cache_.by_last_use();
  const auto evict_while = [&](const auto& is_too_full, const auto& may_evict) {
    for (auto next = files.begin(); next != files.end() && is_too_full();) {
      auto& file = **next++;
      if (!may_evict(file)) continue;
      changes_.evicted.push_back(file.digest);
      cache_.remove(file);
    }
  };
  const auto crowds_sandboxes = [&] {
    return cache_.bytes() + totals_.held_bytes > room_for_inputs();
  };
  const auto is_over_any_limit = [&] {
    return crowds_sandboxes() || cache_.bytes() > disk_bytes_ / 2 ||
           files.size() > most_cached_files ||
           cache_.bytes() + totals_.held_bytes + totals_.granted_bytes > disk_bytes_;
  };
  evict_while(is_over_any_limit, [](const File& file) { return file.users == 0; });
  // A task that has started has its own copies, so this takes nothing from it.
  evict_while(crowds_sandboxes, [](const File& file) { return file.readers == 0; });
  if (auto news = cache_.take_news()) changes_.news.push_back(std::move(*news));
}

void DiskBudget::check_invariants() const {
  cache_.check_invariants();
  struct Counts {
    int readers = 0;
    int users = 0;
    int fetchers = 0;
  };
  std::unordered_map<const File*, Counts> counts;
  for (const auto& file : cache_.by_last_use()) counts.try_emplace(file.get());
  Usage totals;
  for (const auto& [id, account] : accounts_) {
    totals.add(account.usage, 1);
    ROTA_ASSERT(std::ranges::count(line_, id) == (account.phase == Phase::waiting ? 1 : 0));
    ROTA_ASSERT(!account.needs.bypasses_cache || account.inputs.empty());
    for (const auto& [digest, input] : account.inputs) {
      auto& count = counts[input.file.get()];
      ++count.users;
      if (account.phase == Phase::copying) ++count.readers;
      if (input.is_fetched_here) ++count.fetchers;
    }
  }
  ROTA_ASSERT(totals == totals_);
  ROTA_ASSERT(std::ssize(line_) + totals_.reserved == std::ssize(accounts_));
  std::int64_t awaited_bytes = 0;
  for (const auto& [file, count] : counts) {
    ROTA_ASSERT(file->readers == count.readers && file->users == count.users);
    ROTA_ASSERT(count.fetchers == (file->state == File::State::fetching ? 1 : 0));
    ROTA_ASSERT(file->state != File::State::wanted || file->readers > 0);
    if (file->readers > 0) awaited_bytes += file->bytes;
  }
  ROTA_ASSERT(awaited_bytes == awaited_bytes_);
}

}  // namespace rota::worker
