#include "actors/files/input_folder.hpp"

#include <sys/stat.h>

#include "core/model/assert.hpp"
#include "os/files.hpp"

namespace rota::actors {

Result result_without_inputs(const TransferFailure& failure) {
  const bool is_missing = failure.kind == TransferFailure::Kind::lasting;
  return {.outcome = is_missing ? Outcome::missing_input : Outcome::transfer_failed,
          .message = failure.message};
}

std::optional<Result> InputFolder::fill(const std::stop_token& stop,
                                        const std::function<void(bool)>& step) {
  int last_error = 0;
  const auto failure = retry_transfer(stop, [&](bool afresh) {
    try {
      workspace_.prepare(may_hand_back_);
      make_own_folder(path_, 0);
      step(afresh);
      space().on_copied();
    } catch (...) {
      clear();
      last_error = current_error_code();
      on_disk_error(last_error, current_exception_text());
      throw;
    }
  });
  if (!failure) return std::nullopt;
  if (means_disk_is_full(last_error)) throw unusable_workdir(failure->message);
  if (statistics_.oversize_bytes == 0) return result_without_inputs(*failure);
  return Result{.outcome = Outcome::transfer_failed, .message = failure->message};
}

void InputFolder::on_disk_error(int code, const std::string& message) {
  if (code == EROFS || code == EIO) throw unusable_workdir(message);
  if (!means_disk_is_full(code)) return;
  // The disk has less room than it reports, as under a quota. The next try bypasses the cache.
  if (!std::exchange(has_met_full_disk_, true)) {
    workspace_.cache().clear();
  } else if (may_hand_back_ && workspace_.cache().has_started_tasks()) {
    throw disk_is_crowded();
  }
}

void InputFolder::fetch(FileClient& client, const std::vector<FileClient::Wanted>& files,
                        worker::DiskBudget::Needs needs, const std::stop_token& stop) {
  const auto place_from_cache = needs.links_inputs ? &Cache::Space::link : &Cache::Space::copy;
  std::int64_t all_bytes = 0;
  for (const auto& file : files) {
    needs.inputs.push_back(file.entry);
    all_bytes += file.entry->bytes;
  }
  if (const auto disk = needs.worker_disk_bytes; disk > 0 && all_bytes > disk) {
    statistics_.oversize_bytes = all_bytes;  // The queue then seeks a worker with a larger disk.
    throw TransferError{TransferFailure::Kind::lasting, too_large_text(all_bytes, disk)};
  }
  needs.bypasses_cache = has_met_full_disk_;
  auto& space = space_.emplace(workspace_.cache(), std::move(needs));
  space.await_room(stop);

  std::vector<FileClient::Wanted> wanted;
  statistics_.fetched_bytes = 0;
  for (const auto& file : files) {
    const auto place = space.bypasses_cache() ? file.destination : space.begin_fetch(*file.entry);
    if (!place) continue;
    wanted.push_back({.source = file.source, .entry = file.entry, .destination = *place});
    statistics_.fetched_bytes += file.entry->bytes;
  }
  client.fetch(wanted, [&](const FileClient::Wanted& file, const os::Fd& written) {
    if (space.bypasses_cache()) {
      fchmod(written.get(), file.entry->mode & ACCESSPERMS);
    } else {
      space.on_fetched(*file.entry, written);
    }
  });
  if (!space.bypasses_cache()) {
    for (const auto& file : files) (space.*place_from_cache)(*file.entry, file.destination, stop);
  }
  statistics_.cached_bytes = all_bytes - statistics_.fetched_bytes;
  count_moved(Moved::hits, std::ssize(files) - std::ssize(wanted));
  count_moved(Moved::hit_bytes, statistics_.cached_bytes);
}

Cache::Space& InputFolder::space() {
  ROTA_ASSERT(space_.has_value());
  return *space_;
}

void InputFolder::clear() {
  os::remove_tree(path_);
  space_.reset();
}

}  // namespace rota::actors
