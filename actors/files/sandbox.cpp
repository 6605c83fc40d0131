#include "actors/files/sandbox.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "actors/files/file_client.hpp"
#include "core/model/text.hpp"
#include "core/worker/task_files.hpp"
#include "os/files.hpp"
#include "os/meter.hpp"

namespace rota::actors {
namespace {

namespace fs = std::filesystem;

/// Whether a FIFO or a device is there, which only a direct writer can serve.
bool is_special_file(const std::string& path) {
  std::error_code ignored;
  return worker::is_device_path(path) || fs::is_other(fs::status(path, ignored));
}

/// The files of the inputs, each with its place in the sandbox. Makes the folders.
std::vector<FileClient::Wanted> lay_out(const InputList& list, const Path& sandbox) {
  std::vector<FileClient::Wanted> files;
  std::map<Path, const FileEntry*> taken;
  for (const auto& input : list.inputs) {
    auto top = (sandbox / input.name).lexically_normal();
    if (!top.has_filename()) top = top.parent_path();
    fs::create_directories(top.parent_path());
    for (const auto& entry : input.entries) {
      if (!entry.name.empty() && !fault_in_name(entry.name).empty())
        throw Error("the instance listed a file outside its folder");
      auto place = path_of_entry(top, entry);
      if (entry.is_folder) {
        make_own_folder(place, entry.mode);
        continue;
      }
      const auto* other =
          list.inputs.size() == 1 ? &entry : taken.try_emplace(place, &entry).first->second;
      if (other->digest != entry.digest)
        throw TransferError{
            TransferFailure::Kind::lasting,
            "two inputs would both be named " + quoted_path(place.lexically_relative(sandbox))};
      if (other == &entry) {
        files.push_back({path_of_entry(input.path, entry), &entry, std::move(place)});
      }
    }
  }
  return files;
}

void announce_inputs(const std::vector<TaskFile>& inputs, const InputList& list,
                     Cache::Lease& lease, const std::set<const FileEntry*>& copied) {
  struct Total {
    const FileEntry* largest = nullptr;
    std::int64_t bytes = 0;
  };
  std::vector<Total> totals(inputs.size());
  for (const auto& input : list.inputs) {
    auto& [largest, bytes] = totals[input.asked];
    for (const auto& entry : input.entries) {
      if (!copied.contains(&entry)) continue;
      bytes += entry.bytes;
      if (largest == nullptr || entry.bytes > largest->bytes) largest = &entry;
    }
  }
  for (std::size_t nth = 0; nth < inputs.size(); ++nth) {
    const auto& [largest, bytes] = totals[nth];
    if (bytes > 0) lease.announce(key_of_input(inputs[nth].path), *largest, bytes);
  }
}

}  // namespace

SandboxFolder::SandboxFolder(Workspace& workspace, DepotLine& line, AttemptId attempt,
                             const Spawn& spawn, const Leashes& leashes)
    : workspace_(workspace),
      line_(line),
      attempt_(attempt),
      files_(spawn.sandbox),
      logs_(spawn.files),
      umask_(spawn.umask),
      grant_bytes_(spawn.request.each.disk_bytes),
      leashes_(leashes),
      path_(workspace.path() / fmt::format("task-{:x}", raw(attempt))) {
  for (auto& log : logs_) {
    if (!log.path.empty() && is_special_file(log.path)) log = {};
  }
}

void SandboxFolder::clear() {
  os::remove_tree(path_);
  for (std::size_t stream = 0; stream < logs_.size(); ++stream) {
    if (!logs_[stream].path.empty()) unlink(log_of(stream).c_str());
  }
  lease_.reset();
}

Path SandboxFolder::log_of(std::size_t stream) const {
  return path_.string() + (logs_[stream].path == logs_[0].path ? ".out" : ".err");
}

std::optional<Result> SandboxFolder::fill() {
  if (auto fault = fault_in_inputs(files_->inputs); !fault.empty())
    return Result{.outcome = Outcome::missing_input, .message = std::move(fault)};
  int last_error = 0;
  const auto setback = persist(leashes_.work, [&](bool afresh) {
    try {
      try_to_fill(afresh);
    } catch (...) {
      clear();
      last_error = current_error_code();
      on_disk_error(last_error, current_exception_text());
      throw;
    }
  });
  if (!setback) return std::nullopt;
  if (means_disk_is_full(last_error)) throw unusable_workdir(setback->message);
  const bool is_missing =
      setback->kind == TransferFailure::Kind::lasting && figures_.oversize_bytes == 0;
  return Result{.outcome = is_missing ? Outcome::missing_input : Outcome::transfer_failed,
                .message = setback->message};
}

void SandboxFolder::on_disk_error(int code, const std::string& message) {
  if (code == EROFS || code == EIO) throw unusable_workdir(message);
  if (!means_disk_is_full(code)) return;
  // The disk has less room than it says, as under a quota. The next try does without the cache.
  if (!std::exchange(has_met_full_disk_, true)) {
    workspace_.cache().forget_all();
  } else if (!files_->has_other_ranks && workspace_.cache().has_started_tasks()) {
    throw disk_is_crowded();
  }
}

void SandboxFolder::try_to_fill(bool afresh) {
  const auto& leash = leashes_.work;
  workspace_.prepare(!files_->has_other_ranks);
  FileClient courier{line_, files_->home, leash};
  const auto list = courier.list(files_->inputs, afresh);
  make_own_folder(path_, 0);
  const auto files = lay_out(list, path_);
  std::vector<const FileEntry*> entries(files.size());
  std::ranges::transform(files, entries.begin(), &FileClient::Wanted::entry);
  input_bytes_ = 0;
  for (const auto* entry : entries) input_bytes_ += entry->bytes;
  if (const auto disk = files_->worker_disk_bytes; disk > 0 && input_bytes_ > disk) {
    figures_.oversize_bytes = input_bytes_;
    throw TransferError{TransferFailure::Kind::lasting, too_large_text(input_bytes_, disk)};
  }
  auto& lease = lease_.emplace(workspace_.cache());
  if (has_met_full_disk_) lease.bypass_cache();
  lease.take(entries, grant_bytes_, *files_, leash);

  std::vector<FileClient::Wanted> wanted;
  figures_.fetched_bytes = 0;
  for (const auto& file : files) {
    const auto place = lease.bypasses_cache() ? file.destination : lease.claim(*file.entry);
    if (place) wanted.push_back({file.source, file.entry, *place});
    figures_.fetched_bytes += place ? file.entry->bytes : 0;
  }
  courier.fetch(wanted, [&](const FileClient::Wanted& file, const os::Fd& written) {
    lease.bypasses_cache() ? void(fchmod(written.get(), file.entry->mode & ACCESSPERMS))
                           : lease.on_fetched(*file.entry, written);
  });
  if (!lease.bypasses_cache()) {
    for (const auto& file : files) lease.copy(*file.entry, file.destination, leash);
    announce_inputs(files_->inputs, list, lease, {entries.begin(), entries.end()});
  }
  lease.on_copied();
  figures_.cached_bytes = input_bytes_ - figures_.fetched_bytes;
  count_moved(Moved::hits, std::ssize(files) - std::ssize(wanted));
  count_moved(Moved::hit_bytes, figures_.cached_bytes);
}

void SandboxFolder::point(Spawn& spawn) const {
  spawn.sandbox = nullptr;
  spawn.input_bytes = input_bytes_;
  spawn.cwd = path_;
  auto environment = join_words({"PWD=" + spawn.cwd, "ROTA_SANDBOX=" + spawn.cwd});
  for (const auto variable : split_words(spawn.environment)) {
    if (!variable.starts_with("PWD=")) environment.append(variable).push_back('\0');
  }
  spawn.environment = std::move(environment);
  for (std::size_t stream = 0; stream < logs_.size(); ++stream) {
    if (!logs_[stream].path.empty()) spawn.files[stream] = {log_of(stream)};
  }
}

// A task that fails beside a full disk has most likely failed because of it. That is the worker's
// fault, unless the task has taken most of the disk itself.
void SandboxFolder::blame_a_full_disk(Result& result) {
  const bool has_failed_by_itself = result.outcome <= Outcome::signalled && !result.succeeded();
  if (!has_failed_by_itself || !files_->may_run_again || !workspace_.is_nearly_full()) return;
  std::error_code unknown;
  const auto disk_bytes = std::filesystem::space(path_, unknown).capacity;
  if (std::cmp_greater(figures_.peak_disk_bytes, disk_bytes / 2)) return;
  result.outcome = Outcome::transfer_failed;
  result.message = unusable_workdir("it was full when the task failed").what();
  figures_.disk_trouble = DiskTrouble::full;
}

Result SandboxFolder::empty(Result result, Duration output_began) {
  const auto bytes = os::bytes_below(path_);
  lease_->on_vacated(bytes);
  figures_.peak_disk_bytes = std::max(result.used().disk_bytes, bytes - input_bytes_);
  if (grant_bytes_ > 0 && figures_.peak_disk_bytes > grant_bytes_ &&
      result.outcome <= Outcome::signalled)
    result.outcome = Outcome::out_of_disk;
  blame_a_full_disk(result);
  OutputSender sender{line_, attempt_, *files_, path_, umask_, leashes_};
  for (std::size_t stream = 0; stream < logs_.size(); ++stream) {
    const bool is_the_same = stream > 0 && logs_[stream].path == logs_[0].path;
    if (!logs_[stream].path.empty() && !is_the_same) sender.add_log(log_of(stream), logs_[stream]);
  }
  result = sender.send(std::move(result));
  figures_.sent_bytes = sender.sent_bytes();
  clear();
  figures_.output_time = os::steady_time() - output_began;
  return result;
}

}  // namespace rota::actors
