#include "actors/files/call_files.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "core/model/text.hpp"
#include "os/files.hpp"
#include "os/folder.hpp"

namespace rota::actors {
namespace {

Path path_on_head(const CallHome& home, const std::string& name) {
  return Path{home.folder} / os::Folder::values_name / name;
}

void upload_result(FileConnection& connection, const CallHome& home, Payload& value,
                   const std::stop_token& stop, Staged& statistics) {
  Upload step{.umask = S_IRWXG | S_IRWXO};
  std::vector<Path> sources;
  for (auto& file : value.stored) {
    const auto& source = sources.emplace_back(file.name);
    const auto stamp = FileStamp::of(open_to_read(source));
    file = {.name = StoredValue::name_for_result(home.job, os::random_id()),
            .digest = read_digest(source, stamp, stop),
            .bytes = stamp.bytes};
    step.outputs.push_back({.path = path_on_head(home, file.name),
                            .name = file.name,
                            .entries = {{.mode = S_IRUSR | S_IWUSR, .bytes = file.bytes}}});
  }
  statistics.sent_bytes +=
      FileClient{connection, stop}.deliver(std::move(step), sources, home.attempt);
}

}  // namespace

void CallInputs::clear() {
  if (!folder_.empty()) os::remove_tree(folder_);
  space_.reset();
}

std::optional<Result> CallInputs::fetch(CallSpawn& call,
                                        const std::function<Workspace&()>& workspace) {
  int last_error = 0;
  const auto failure = retry_transfer(stop_, [&](bool /*afresh*/) {
    try {
      fetch_results(call);
      auto setup = *call.calls->setup;
      auto function = *call.calls->function;
      std::vector<StoredValue*> values;
      const auto add = [&](Payload& payload) {
        for (auto& value : payload.stored) values.push_back(&value);
      };
      for (auto* payload : {&setup, &function, &call.arguments}) add(*payload);
      for (auto& input : call.inputs) add(input);
      if (values.empty()) return;
      fetch_files(call, values, workspace());
      for (auto* value : values) value->name = folder_ / hex_text(value->digest);
      auto calls = *call.calls;
      calls.setup = share(std::move(setup));
      calls.function = share(std::move(function));
      call.calls = share(std::move(calls));
    } catch (...) {
      clear();
      last_error = current_error_code();
      if (means_disk_is_full(last_error)) workspace().cache().clear();
      throw;
    }
  });
  if (!failure) return std::nullopt;
  if (means_disk_is_full(last_error)) throw unusable_workdir(failure->message);
  const bool is_missing = failure->kind == TransferFailure::Kind::lasting;
  return Result{.outcome = is_missing ? Outcome::missing_input : Outcome::transfer_failed,
                .message = failure->message};
}

void CallInputs::fetch_results(CallSpawn& call) {
  const auto& inputs = call.calls->inputs;
  if (call.inputs.size() == inputs.size()) return;
  std::vector<TaskId> tasks;
  tasks.reserve(inputs.size());
  for (const auto& input : inputs) tasks.push_back({input.on.job, input.on.index.value_or(0)});
  const auto results = FileClient{connection_, stop_}.results_of(tasks, call.home.path);
  for (std::size_t nth = 0; nth < results.size(); ++nth) {
    if (results[nth].has_completed && results[nth].value) continue;
    throw TransferError{
        TransferFailure::Kind::lasting,
        fmt::format("its argument is the result of {}, which has none or was purged",
                    inputs[nth].on.text())};
  }
  for (const auto& result : results) call.inputs.push_back(*result.value);
}

void CallInputs::fetch_files(const CallSpawn& call, const std::vector<StoredValue*>& values,
                             Workspace& workspace) {
  std::map<std::string, std::pair<const StoredValue*, FileEntry>> files;
  for (const auto* value : values)
    files.try_emplace(value->digest, value,
                      FileEntry{.mode = S_IRUSR, .bytes = value->bytes, .digest = value->digest});
  worker::DiskBudget::Needs needs{.worker_disk_bytes = call.worker_disk_bytes,
                                  .links_inputs = true};
  std::int64_t all_bytes = 0;
  for (const auto& [digest, file] : files) {
    needs.inputs.push_back(&file.second);
    all_bytes += file.second.bytes;
  }
  workspace.prepare(/*may_hand_back=*/true);
  folder_ = workspace.path() / fmt::format("call-{:x}", raw(attempt_));
  make_own_folder(folder_, 0);
  auto& space = space_.emplace(workspace.cache(), std::move(needs));
  space.await_room(stop_);

  std::vector<FileClient::Wanted> wanted;
  statistics_.fetched_bytes = 0;
  for (const auto& [digest, file] : files) {
    const auto& [value, entry] = file;
    const auto place =
        space.bypasses_cache() ? folder_ / hex_text(digest) : space.begin_fetch(entry);
    if (!place) continue;
    wanted.push_back(
        {.source = path_on_head(call.home, value->name), .entry = &entry, .destination = *place});
    statistics_.fetched_bytes += entry.bytes;
  }
  FileClient{connection_, stop_}.fetch(wanted,
                                       [&](const FileClient::Wanted& file, const os::Fd& written) {
                                         if (!space.bypasses_cache())
                                           space.on_fetched(*file.entry, written);
                                       });
  for (const auto& [digest, file] : files) {
    if (!space.bypasses_cache()) space.link(file.second, folder_ / hex_text(digest), stop_);
  }
  space.on_copied();
  statistics_.cached_bytes = all_bytes - statistics_.fetched_bytes;
  count_moved(Moved::hits, std::ssize(files) - std::ssize(wanted));
  count_moved(Moved::hit_bytes, statistics_.cached_bytes);
}

Result store_call_result(FileConnection& connection, const CallHome& home, Result result,
                         const std::stop_token& stop, Staged& statistics) {
  const auto local = std::exchange(result.value, nullptr);
  try {
    const auto failure = retry_transfer(stop, [&](bool /*afresh*/) {
      auto value = *local;
      upload_result(connection, home, value, stop, statistics);
      result.value = share(std::move(value));
    });
    if (failure) {
      result.outcome = Outcome::transfer_failed;
      result.message = "cannot store its result: " + failure->message;
    }
  } catch (const TransferStopped&) {
    result.outcome = Outcome::stopped;
  }
  for (const auto& file : local->stored) {
    unlink(file.name.c_str());
    rmdir(Path{file.name}.parent_path().c_str());
  }
  return result;
}

}  // namespace rota::actors
