#include "actors/files/cache.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include <unordered_set>

#include "actors/files/file_client.hpp"
#include "core/model/text.hpp"
#include "os/meter.hpp"

namespace rota::actors {
namespace {

constexpr std::int64_t least_vacated = 4;
/// Most outputs are gone sooner than this, and sooner than the task could be offered again.
constexpr Duration patience_for_outputs = std::chrono::milliseconds{250};
constexpr std::size_t most_cached_files = 2 * most_staged_files;
constexpr std::size_t most_announced_inputs = 100'000;
constexpr std::size_t most_keys_of_a_file = 16;

/// The rest is for what tasks write without having said so.
std::int64_t share_for_inputs(std::int64_t disk_bytes) { return disk_bytes - disk_bytes / 8; }

/// Where the file system can, the two share their blocks until one is written.
bool copy_content(const os::Fd& from, const os::Fd& to, std::int64_t bytes, const Leash& leash) {
  constexpr std::int64_t step_bytes = std::int64_t{16} << 20U;
  if (ioctl(to.get(), FICLONE, from.get()) == 0) return true;
  while (bytes > 0) {
    leash.check();
    const auto count = sendfile(to.get(), from.get(), nullptr,
                                static_cast<std::size_t>(std::min(bytes, step_bytes)));
    if (count <= 0) return count == 0;  // A file that was cut short shows by its stamp.
    bytes -= count;
  }
  return true;
}

}  // namespace

DiskShortage disk_is_crowded() {
  return {DiskTrouble::crowded, "other tasks hold the room in its worker's --workdir"};
}

std::string too_large_text(std::int64_t input_bytes, std::int64_t disk_bytes) {
  return fmt::format("its inputs take {}, and the worker has {} of disk", size_text(input_bytes),
                     size_text(disk_bytes));
}

Cache::Lease::~Lease() {
  const std::lock_guard lock{cache_.mutex_};
  cache_.line_.remove(this);
  cache_.changed_.notify_all();
  if (phase_ == Phase::none) return;
  if (phase_ == Phase::copying) stop_reading();
  for (const auto& [digest, entry] : entries_) --entry->users;
  cache_.held_bytes_ -= held_bytes_;
  cache_.promised_bytes_ -= promised_bytes_;
  cache_.expected_bytes_ -= expected_bytes_;
  --cache_.leases_;
  if (phase_ != Phase::copying) --cache_.started_;
  if (phase_ == Phase::vacated) --cache_.vacated_;
  cache_.settle();
}

void Cache::Lease::take(const std::vector<const FileEntry*>& files, std::int64_t grant_bytes,
                        const Sandbox& sandbox, const Leash& leash) {
  std::unique_lock lock{cache_.mutex_};
  cache_.most_vacated_ = std::max(sandbox.worker_cpus, least_vacated);
  cache_.line_.push_back(this);
  for (const auto began = os::steady_time();;) {
    if (files.empty() || sandbox.has_other_ranks || cache_.line_.front() == this) {
      cache_.measure_disk(sandbox.worker_disk_bytes);
      const auto obstacle = try_to_take(files, grant_bytes, sandbox);
      if (obstacle == Obstacle::none) break;
      if (obstacle == Obstacle::running_tasks ||
          (obstacle == Obstacle::outputs && os::steady_time() - began >= patience_for_outputs))
        throw disk_is_crowded();
    }
    const os::Busy idle{std::nullopt};
    cache_.changed_.wait_for(lock, Leash::interval);
    leash.check();
  }
  cache_.line_.remove(this);
  if (!cache_.line_.empty()) cache_.changed_.notify_all();
  cache_.settle();
}

Cache::Lease::Obstacle Cache::Lease::try_to_take(const std::vector<const FileEntry*>& files,
                                                 std::int64_t grant_bytes, const Sandbox& sandbox) {
  auto& cache = cache_;
  std::int64_t copies = 0;
  std::int64_t originals = 0;  // That nobody else is reading.
  std::unordered_set<std::string_view> seen;
  for (const auto* file : files) {
    copies += file->bytes;
    const auto known = cache.by_digest_.find(file->digest);
    if (seen.insert(file->digest).second &&
        (known == cache.by_digest_.end() || known->second->readers == 0))
      originals += file->bytes;
  }
  const auto room =
      std::min(share_for_inputs(cache.disk_bytes_), cache.real_disk_bytes_ - cache.expected_bytes_);
  const auto expected = sandbox.known_disk_bytes > 0 ? sandbox.known_disk_bytes : copies;
  if (cache.leases_ == 0 && copies > cache.disk_bytes_)
    throw DiskShortage{DiskTrouble::full,
                       too_large_text(copies, cache.disk_bytes_) + " free in its --workdir"};
  // `read_bytes` is what others are copying out of the cache. That is soon over, and waiting for it
  // may spare this task the bypass.
  const auto obstacle_with = [&](std::int64_t read_bytes) {
    const auto needed = read_bytes + cache.held_bytes_ + copies;
    const bool lacks_room =
        cache.leases_ > 0 &&
        ((copies > 0 && needed + (read_bytes > 0 ? originals : 0) > room) ||
         (expected > 0 && needed + cache.expected_bytes_ + expected > cache.real_disk_bytes_));
    if (lacks_room) return cache.vacated_ > 0 ? Obstacle::outputs : Obstacle::running_tasks;
    const bool outputs_are_in_the_way =
        cache.vacated_ >= cache.most_vacated_ ||
        (cache.vacated_ > 0 && needed + cache.promised_bytes_ + grant_bytes > cache.disk_bytes_);
    return outputs_are_in_the_way ? Obstacle::outputs : Obstacle::none;
  };
  // Ranks go ahead regardless, since one that is sent back would stop those that have started.
  if (!sandbox.has_other_ranks) {
    if (const auto obstacle = obstacle_with(0); obstacle != Obstacle::none) return obstacle;
    if (obstacle_with(cache.read_bytes_) != Obstacle::none) return Obstacle::copying;
  }
  if (cache.read_bytes_ + cache.held_bytes_ + copies + originals > room) bypasses_cache_ = true;

  phase_ = Phase::copying;
  ++cache.leases_;
  cache.held_bytes_ += held_bytes_ = copies;
  cache.promised_bytes_ += promised_bytes_ = grant_bytes;
  cache.expected_bytes_ += expected_bytes_ = expected;
  for (const auto* file : files) {
    if (!bypasses_cache_ && !entries_.contains(file->digest))
      entries_[file->digest] = cache.use(*file);
  }
  return Obstacle::none;
}

std::optional<Path> Cache::Lease::claim(const FileEntry& file) {
  const std::lock_guard lock{cache_.mutex_};
  auto& entry = *entries_.at(file.digest);
  if (entry.state != Entry::State::unclaimed) return std::nullopt;
  entry.state = Entry::State::fetching;
  entry.fetcher = this;
  return cache_.path_of(entry);
}

void Cache::Lease::on_fetched(const FileEntry& file, const os::Fd& written) {
  // With a time long past, even a write in this same tick changes the stamp.
  const std::array<timespec, 2> long_ago{};
  futimens(written.get(), long_ago.data());
  fchmod(written.get(), S_IRUSR);
  const auto stamp = Stamp::of(written);
  const std::lock_guard lock{cache_.mutex_};
  auto& entry = *entries_.at(file.digest);
  entry.stamp = stamp;
  entry.state = Entry::State::whole;
  entry.fetcher = nullptr;
  if (entry.readers > 1) cache_.changed_.notify_all();
}

void Cache::Lease::copy(const FileEntry& file, const Path& to, const Leash& leash) {
  auto& entry = *entries_.at(file.digest);
  std::unique_lock lock{cache_.mutex_};
  for (const os::Busy idle{std::nullopt}; entry.state == Entry::State::fetching; leash.check())
    cache_.changed_.wait_for(lock, Leash::interval);
  if (entry.state != Entry::State::whole)
    throw TransferError{TransferFailure::Kind::busy, "its fetcher gave up"};
  lock.unlock();
  const auto from = os::try_open(cache_.path_of(entry), O_RDONLY);
  if (!from && errno != ENOENT && errno != EACCES) throw_file_error("cannot copy", to);
  if (from) {
    const auto copy = os::try_open(to, O_WRONLY | O_CREAT | O_EXCL);
    if (!copy || !copy_content(from, copy, file.bytes, leash)) throw_file_error("cannot write", to);
    fchmod(copy.get(), file.mode & ACCESSPERMS);
  }
  if (from && Stamp::of(from) == entry.stamp) return;
  lock.lock();
  cache_.drop(entry);
  throw TransferError{TransferFailure::Kind::busy, "something has changed the cache"};
}

void Cache::Lease::announce(InputKey key, const FileEntry& file, std::int64_t input_bytes) {
  const std::lock_guard lock{cache_.mutex_};
  auto& entry = *entries_.at(file.digest);
  if (entry.state != Entry::State::whole || std::ranges::count(entry.keys, key) > 0) return;
  cache_.forget_key(key);
  if (entry.keys.size() == most_keys_of_a_file) cache_.forget_key(entry.keys.front());
  if (cache_.by_key_.size() == most_announced_inputs) return;
  entry.keys.push_back(key);
  cache_.by_key_[key] = &entry;
  cache_.news_.inputs[key] = input_bytes;
}

void Cache::Lease::stop_reading() {
  for (const auto& [digest, entry] : entries_) {
    const bool is_last = --entry->readers == 0;
    if (is_last) cache_.read_bytes_ -= entry->bytes;
    if (entry->fetcher == this || (is_last && entry->state == Entry::State::unclaimed))
      cache_.drop(*entry);
  }
}

void Cache::Lease::on_copied() {
  const std::lock_guard lock{cache_.mutex_};
  stop_reading();
  phase_ = Phase::running;
  ++cache_.started_;
  cache_.settle();
  if (!cache_.line_.empty()) cache_.changed_.notify_all();
}

void Cache::Lease::on_vacated(std::int64_t bytes) {
  const std::lock_guard lock{cache_.mutex_};
  phase_ = Phase::vacated;
  ++cache_.vacated_;
  cache_.held_bytes_ += bytes - std::exchange(held_bytes_, bytes);
  cache_.promised_bytes_ -= std::exchange(promised_bytes_, 0);
  cache_.expected_bytes_ -= std::exchange(expected_bytes_, 0);
}

Path Cache::path_of(const Entry& entry) const {
  std::string name;
  for (const char byte : entry.digest)
    name += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return folder_ / name;
}

std::shared_ptr<Cache::Entry> Cache::use(const FileEntry& file) {
  auto& entry = by_digest_[file.digest];
  if (entry) {
    by_use_.splice(by_use_.end(), by_use_, entry->place);
  } else {
    entry = std::make_shared<Entry>(Entry{file.digest, file.bytes});
    entry->place = by_use_.insert(by_use_.end(), entry);
    cached_bytes_ += file.bytes;
  }
  if (entry->readers++ == 0) read_bytes_ += entry->bytes;
  ++entry->users;
  return entry;
}

void Cache::drop(Entry& entry) {
  if (std::exchange(entry.state, Entry::State::dropped) == Entry::State::dropped) return;
  unlink(path_of(entry).c_str());
  while (!entry.keys.empty()) forget_key(entry.keys.back());
  cached_bytes_ -= entry.bytes;
  const auto keep_alive = *entry.place;
  by_use_.erase(entry.place);
  by_digest_.erase(entry.digest);
}

void Cache::forget_all() {
  const std::lock_guard lock{mutex_};
  for (const auto& entry : Entries{by_use_}) {
    if (entry->state == Entry::State::whole) drop(*entry);
  }
  settle();
}

bool Cache::has_started_tasks() {
  const std::lock_guard lock{mutex_};
  return started_ > 0;
}

void Cache::forget_key(InputKey key) {
  const auto node = by_key_.extract(key);
  if (!node) return;
  std::erase(node.mapped()->keys, key);
  news_.inputs[key] = 0;
}

void Cache::measure_disk(std::int64_t declared_bytes) {
  std::error_code error;
  const auto free = static_cast<std::int64_t>(std::filesystem::space(folder_, error).available);
  const auto real = error ? declared_bytes : free + cached_bytes_ + held_bytes_;
  // What is promised to files under way is both counted and still free, so only a lull shows more.
  const auto known = read_bytes_ > 0 && disk_bytes_ > 0 ? std::min(real, disk_bytes_) : real;
  disk_bytes_ = declared_bytes > 0 ? std::min(declared_bytes, known) : known;
  // Any part of what the tasks hold, read or will write may be on the disk by now.
  real_disk_bytes_ =
      std::clamp(real_disk_bytes_, real - held_bytes_ - read_bytes_, real + expected_bytes_);
}

void Cache::settle() {
  const auto evict = [&](const auto& is_too_full, const auto& is_needed) {
    for (auto next = by_use_.begin(); next != by_use_.end() && is_too_full();) {
      auto& entry = **next++;
      if (is_needed(entry)) continue;
      drop(entry);
      count_moved(Moved::evictions);
    }
  };
  const auto crowds_sandboxes = [&] {
    return cached_bytes_ + held_bytes_ >
           std::min(share_for_inputs(disk_bytes_), real_disk_bytes_ - expected_bytes_);
  };
  evict(
      [&] {
        return crowds_sandboxes() || cached_bytes_ > disk_bytes_ / 2 ||
               by_use_.size() > most_cached_files ||
               cached_bytes_ + held_bytes_ + promised_bytes_ > disk_bytes_;
      },
      [](const Entry& entry) { return entry.users > 0; });
  // A task that runs has its own copy, so this takes nothing from it.
  evict(crowds_sandboxes, [](const Entry& entry) { return entry.readers > 0; });
  if (std::exchange(news_.bytes, cached_bytes_) == cached_bytes_ && news_.inputs.empty()) return;
  on_news_(std::exchange(news_, {.bytes = cached_bytes_}));
}

}  // namespace rota::actors
