#include "actors/files/cache.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "actors/files/file_client.hpp"
#include "core/model/assert.hpp"
#include "core/model/text.hpp"
#include "os/meter.hpp"

namespace rota::actors {
namespace {

/// A sandbox that waits for room tries again this often, because the budget's patience runs out and
/// other programs change the free space without a word.
constexpr Duration room_retry_interval = std::chrono::milliseconds{250};

/// Copies a file's content. Where the file system can, the two share their blocks until one of them
/// is written.
bool copy_content(const os::Fd& from, const os::Fd& to, std::int64_t bytes,
                  const std::stop_token& stop) {
  constexpr std::int64_t step_bytes = std::int64_t{16} << 20U;
  if (ioctl(to.get(), FICLONE, from.get()) == 0) return true;
  while (bytes > 0) {
    throw_if_stopped(stop);
    const auto count = sendfile(to.get(), from.get(), nullptr,
                                static_cast<std::size_t>(std::min(bytes, step_bytes)));
    if (count <= 0) return count == 0;  // The caller sees by its stamp that a file was cut short.
    bytes -= count;
  }
  return true;
}

/// A stamp has this once its file has had links, since each of those alters the time of change.
constexpr std::int64_t unknown_change = -1;

bool is_as_fetched(const os::Fd& file, const FileStamp& stamp) {
  auto now = FileStamp::of(file);
  if (stamp.changed_ns == unknown_change) now.changed_ns = unknown_change;
  return now == stamp;
}

}  // namespace

DiskShortage disk_is_crowded() {
  return {DiskProblem::crowded, "other tasks hold the room in its worker's --workdir"};
}

std::string too_large_text(std::int64_t input_bytes, std::int64_t disk_bytes) {
  return fmt::format("its inputs take {}, and the worker has {} of disk", size_text(input_bytes),
                     size_text(disk_bytes));
}

Cache::Space::Space(Cache& cache, worker::DiskBudget::Needs needs) : cache_(cache) {
  for (const auto* input : needs.inputs) input_bytes_ += input->bytes;
  const std::lock_guard lock{cache_.mutex_};
  id_ = cache_.budget_.join_line(std::move(needs));
}

Cache::Space::~Space() {
  const std::lock_guard lock{cache_.mutex_};
  cache_.budget_.release(id_);
  cache_.apply_changes();
  cache_.wake_line();
  cache_.fetch_ended_.notify_all();
}

void Cache::Space::await_room(const std::stop_token& stop) {
  using Verdict = worker::DiskBudget::Verdict;
  auto& budget = cache_.budget_;
  std::unique_lock lock{cache_.mutex_};
  const auto began = os::awake_time();
  for (;;) {
    const auto verdict =
        budget.may_try(id_) ? budget.try_reserve(id_, cache_.free_bytes(), os::awake_time() - began)
                            : Verdict::wait;
    if (verdict == Verdict::reserved) break;
    if (verdict == Verdict::crowded) throw disk_is_crowded();
    if (verdict == Verdict::too_large)
      throw DiskShortage{DiskProblem::full, too_large_text(input_bytes_, budget.disk_bytes()) +
                                                " free in its --workdir"};
    const os::Busy idle{std::nullopt};
    const auto seen = cache_.room_changes_;
    cache_.room_changed_.wait_for(lock, stop, room_retry_interval,
                                  [&] { return cache_.room_changes_ != seen; });
    throw_if_stopped(stop);
  }
  bypasses_cache_ = budget.bypasses_cache(id_);
  cache_.apply_changes();
  cache_.wake_line();
}

std::optional<Path> Cache::Space::begin_fetch(const FileEntry& file) {
  const std::lock_guard lock{cache_.mutex_};
  if (!cache_.budget_.begin_fetch(id_, file.digest)) return std::nullopt;
  return cache_.path_of(file.digest);
}

void Cache::Space::on_fetched(const FileEntry& file, const os::Fd& written) {
  // The file gets a time long past, so that even a write in this tick of the clock changes its
  // stamp.
  const std::array<timespec, 2> long_ago{};
  futimens(written.get(), long_ago.data());
  fchmod(written.get(), S_IRUSR);
  const auto stamp = FileStamp::of(written);
  const std::lock_guard lock{cache_.mutex_};
  cache_.stamps_[file.digest] = stamp;
  cache_.budget_.on_fetched(id_, file.digest);
  cache_.fetch_ended_.notify_all();
}

FileStamp Cache::Space::await_file(const FileEntry& file, const std::stop_token& stop) {
  using State = worker::CacheIndex::File::State;
  const auto state = [&] { return cache_.budget_.state_of(id_, file.digest); };
  std::unique_lock lock{cache_.mutex_};
  const os::Busy idle{std::nullopt};
  if (!cache_.fetch_ended_.wait(lock, stop, [&] { return state() != State::fetching; }))
    throw TransferStopped{};
  if (state() != State::whole)
    throw TransferError{TransferFailure::Kind::busy, "its fetcher gave up"};
  return existing(cache_.stamps_, file.digest);
}

void Cache::Space::copy(const FileEntry& file, const Path& to, const std::stop_token& stop) {
  const auto stamp = await_file(file, stop);
  const auto from = os::try_open(cache_.path_of(file.digest), O_RDONLY);
  if (!from && errno != ENOENT && errno != EACCES) throw_file_error("cannot copy", to);
  if (from) {
    const auto copy = os::try_open(to, O_WRONLY | O_CREAT | O_EXCL);
    if (!copy || !copy_content(from, copy, file.bytes, stop)) throw_file_error("cannot write", to);
    fchmod(copy.get(), file.mode & ACCESSPERMS);
    if (is_as_fetched(from, stamp)) return;
  }
  const std::lock_guard lock{cache_.mutex_};
  cache_.budget_.on_damaged(id_, file.digest);
  cache_.apply_changes();
  throw TransferError{TransferFailure::Kind::busy, "something has changed the cache"};
}

void Cache::Space::link(const FileEntry& file, const Path& to, const std::stop_token& stop) {
  auto stamp = await_file(file, stop);
  stamp.changed_ns = unknown_change;
  std::unique_lock lock{cache_.mutex_};
  if (const auto known = cache_.stamps_.find(file.digest); known != cache_.stamps_.end())
    known->second.changed_ns = unknown_change;
  lock.unlock();
  if (::link(cache_.path_of(file.digest).c_str(), to.c_str()) == 0) {
    if (is_as_fetched(open_to_read(to), stamp)) return;
    unlink(to.c_str());
  }
  copy(file, to, stop);
}

void Cache::Space::announce(InputKey key, const FileEntry& file, std::int64_t input_bytes) {
  const std::lock_guard lock{cache_.mutex_};
  cache_.budget_.announce(id_, file.digest, key, input_bytes);
}

void Cache::Space::on_copied() {
  const std::lock_guard lock{cache_.mutex_};
  cache_.budget_.on_copied(id_);
  cache_.apply_changes();
  cache_.wake_line();
}

void Cache::Space::on_vacated(std::int64_t bytes) {
  const std::lock_guard lock{cache_.mutex_};
  cache_.budget_.on_vacated(id_, bytes);
}

void Cache::clear() {
  const std::lock_guard lock{mutex_};
  budget_.clear_cache();
  apply_changes();
}

bool Cache::has_started_tasks() {
  const std::lock_guard lock{mutex_};
  return budget_.has_started_tasks();
}

Path Cache::path_of(const std::string& digest) const { return folder_ / hex_text(digest); }

std::optional<std::int64_t> Cache::free_bytes() const {
  std::error_code error;
  const auto space = std::filesystem::space(folder_, error);
  if (error) return std::nullopt;
  return static_cast<std::int64_t>(space.available);
}

void Cache::apply_changes() {
  auto changes = budget_.take_changes();
  const auto remove = [this](const std::string& digest) {
    unlink(path_of(digest).c_str());
    stamps_.erase(digest);
  };
  std::ranges::for_each(changes.discarded, remove);
  std::ranges::for_each(changes.evicted, remove);
  if (!changes.evicted.empty()) count_moved(Moved::evictions, std::ssize(changes.evicted));
  for (auto& news : changes.news) on_news_(std::move(news));
}

void Cache::wake_line() {
  ++room_changes_;
  room_changed_.notify_all();
}

}  // namespace rota::actors
