#include "actors/files/sandbox.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "core/model/text.hpp"
#include "core/worker/task_files.hpp"
#include "os/files.hpp"
#include "os/meter.hpp"

namespace rota::actors {
namespace {

namespace fs = std::filesystem;

/// Returns whether the path is a FIFO or a device, which the task must write directly.
bool is_special_file(const std::string& path) {
  std::error_code ignored;
  return worker::is_device_path(path) || fs::is_other(fs::status(path, ignored));
}

bool lies_in_any(Path place, const std::set<Path>& tops) {
  for (; !tops.empty() && place.has_relative_path(); place = place.parent_path()) {
    if (tops.contains(place)) return true;
  }
  return false;
}

/// Creates the inputs' folders in the sandbox, and returns their files, each with its place there.
std::vector<FileClient::Wanted> lay_out(const InputList& list, const Path& sandbox) {
  std::vector<FileClient::Wanted> files;
  std::map<Path, const FileEntry*> taken;
  std::set<Path> restored;
  for (const auto& input : list.inputs) {
    auto top = (sandbox / input.name).lexically_normal();
    if (!top.has_filename()) top = top.parent_path();
    if (input.is_saved_output) restored.insert(top);
    fs::create_directories(top.parent_path());
    for (const auto& entry : input.entries) {
      if (!entry.name.empty() && !fault_in_name(entry.name).empty())
        throw Error("the instance listed a file outside its folder");
      auto place = path_of_entry(top, entry);
      // What the task has saved comes first in the list, and replaces the inputs at or below its
      // name.
      if (!input.is_saved_output && lies_in_any(place, restored)) continue;
      if (entry.is_folder) {
        make_own_folder(place, entry.mode);
        continue;
      }
      // The files of a single input cannot clash, so they need no entries in the map.
      const auto* other =
          list.inputs.size() == 1 ? &entry : taken.try_emplace(place, &entry).first->second;
      if (other->digest != entry.digest)
        throw TransferError{
            TransferFailure::Kind::lasting,
            "two inputs would both be named " + quoted_path(place.lexically_relative(sandbox))};
      if (other == &entry) {
        files.push_back({.source = path_of_entry(input.path, entry),
                         .entry = &entry,
                         .destination = std::move(place)});
      }
    }
  }
  return files;
}

/// Tells the scheduler that the worker has each input, for as long as it has the largest of its
/// files.
void announce_inputs(const std::vector<TaskFile>& inputs, const InputList& list,
                     Cache::Space& space, const std::vector<FileClient::Wanted>& files) {
  std::set<const FileEntry*> copied;
  for (const auto& file : files) copied.insert(file.entry);
  struct Total {
    const FileEntry* largest = nullptr;
    std::int64_t bytes = 0;
  };
  std::vector<Total> totals(inputs.size());
  for (const auto& input : list.inputs) {
    if (input.is_saved_output) continue;
    auto& [largest, bytes] = totals[input.asked];
    for (const auto& entry : input.entries) {
      if (!copied.contains(&entry)) continue;
      bytes += entry.bytes;
      if (largest == nullptr || entry.bytes > largest->bytes) largest = &entry;
    }
  }
  for (std::size_t nth = 0; nth < inputs.size(); ++nth) {
    const auto& [largest, bytes] = totals[nth];
    if (bytes > 0) space.announce(key_of_input(inputs[nth].path), *largest, bytes);
  }
}

}  // namespace

SandboxFolder::SandboxFolder(Workspace& workspace, FileConnection& connection, AttemptId attempt,
                             const Spawn& spawn, const TransferStops& stops)
    : workspace_(workspace),
      connection_(connection),
      files_(spawn.sandbox),
      logs_(spawn.output.files),
      umask_(spawn.umask),
      grant_bytes_(spawn.request.each.disk_bytes),
      stops_(stops),
      folder_(workspace, workspace.path() / fmt::format("task-{:x}", raw(attempt)),
              /*may_hand_back=*/!files_->has_other_ranks, statistics_) {
  for (auto& log : logs_) {
    if (!log.path.empty() && is_special_file(log.path)) log = {};
  }
}

void SandboxFolder::clear() {
  for (std::size_t stream = 0; stream < logs_.size(); ++stream) {
    if (!logs_[stream].path.empty()) unlink(log_of(stream).c_str());
  }
  folder_.clear();
}

Path SandboxFolder::log_of(std::size_t stream) const {
  return folder_.path().string() + (logs_[stream].path == logs_[0].path ? ".out" : ".err");
}

std::optional<Result> SandboxFolder::fill() {
  if (auto fault = fault_in_inputs(files_->inputs); !fault.empty())
    return Result{.outcome = Outcome::missing_input, .message = std::move(fault)};
  return folder_.fill(stops_.work.get_token(), [this](bool afresh) { try_to_fill(afresh); });
}

void SandboxFolder::try_to_fill(bool afresh) {
  const auto stop = stops_.work.get_token();
  FileClient client{connection_, stop};
  const auto resume_key = files_->writer.attempt > 1 ? files_->resume_key : 0;
  const auto list = client.list(files_->inputs, resume_key, afresh);
  const auto files = lay_out(list, folder_.path());
  input_bytes_ = 0;
  for (const auto& file : files) input_bytes_ += file.entry->bytes;
  folder_.fetch(client, files,
                {.granted_bytes = grant_bytes_,
                 .known_bytes = files_->known_disk_bytes,
                 .has_other_ranks = files_->has_other_ranks,
                 .worker_disk_bytes = files_->worker_disk_bytes,
                 .worker_cpus = files_->worker_cpus},
                stop);
  if (auto& space = folder_.space(); !space.bypasses_cache())
    announce_inputs(files_->inputs, list, space, files);
}

void SandboxFolder::adapt_spawn(Spawn& spawn) const {
  spawn.sandbox = nullptr;
  spawn.input_bytes = input_bytes_;
  spawn.cwd = folder_.path();
  auto environment = join_words({"PWD=" + spawn.cwd, "ROTA_SANDBOX=" + spawn.cwd});
  for (const auto variable : split_words(spawn.environment)) {
    if (!variable.starts_with("PWD=")) environment.append(variable).push_back('\0');
  }
  spawn.environment = std::move(environment);
  for (std::size_t stream = 0; stream < logs_.size(); ++stream) {
    if (!logs_[stream].path.empty()) spawn.output.files[stream] = {.path = log_of(stream)};
  }
}

// A task that fails while the disk is full has most likely failed because of that. This counts as
// the worker's fault, unless the task has taken most of the disk itself.
void SandboxFolder::blame_a_full_disk(Result& result) {
  const bool has_failed_by_itself = result.outcome <= Outcome::signalled && !result.succeeded();
  if (!has_failed_by_itself || !files_->may_run_again || !workspace_.is_nearly_full()) return;
  std::error_code unknown;
  const auto disk_bytes = std::filesystem::space(folder_.path(), unknown).capacity;
  if (std::cmp_greater(statistics_.peak_disk_bytes, disk_bytes / 2)) return;
  result.outcome = Outcome::transfer_failed;
  result.message = unusable_workdir("it was full when the task failed").what();
  statistics_.disk_problem = DiskProblem::full;
}

Result SandboxFolder::send_outputs(Result result, Duration output_began) {
  const auto bytes = os::bytes_below(folder_.path());
  folder_.space().on_vacated(bytes);
  statistics_.peak_disk_bytes = std::max(result.used().disk_bytes, bytes - input_bytes_);
  if (grant_bytes_ > 0 && statistics_.peak_disk_bytes > grant_bytes_ &&
      result.outcome <= Outcome::signalled)
    result.outcome = Outcome::out_of_disk;
  blame_a_full_disk(result);
  OutputSender sender{connection_, *files_, folder_.path(), umask_, stops_};
  for (std::size_t stream = 0; stream < logs_.size(); ++stream) {
    const bool is_same_file = stream > 0 && logs_[stream].path == logs_[0].path;
    if (!logs_[stream].path.empty() && !is_same_file) sender.add_log(log_of(stream), logs_[stream]);
  }
  result = sender.send(std::move(result));
  statistics_.sent_bytes = sender.sent_bytes();
  clear();
  statistics_.output_time = os::awake_time() - output_began;
  return result;
}

}  // namespace rota::actors
