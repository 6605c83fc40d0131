#include "actors/files/call_files.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "core/model/text.hpp"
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

std::optional<Result> CallInputs::fetch(CallSpawn& call,
                                        const std::function<Workspace&()>& workspace) {
  const auto failure = retry_transfer(stop_, [&](bool /*afresh*/) { fetch_results(call); });
  if (failure) return result_without_inputs(*failure);
  return fetch_stored_values(call, workspace);
}

void CallInputs::fetch_results(CallSpawn& call) {
  const auto& inputs = call.calls->inputs;
  if (inputs.empty()) return;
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

std::optional<Result> CallInputs::fetch_stored_values(
    CallSpawn& call, const std::function<Workspace&()>& workspace) {
  auto setup = *call.calls->setup;
  auto function = *call.calls->function;
  std::vector<StoredValue*> values;
  const auto add = [&](Payload& payload) {
    for (auto& value : payload.stored) values.push_back(&value);
  };
  for (auto* payload : {&setup, &function, &call.arguments}) add(*payload);
  for (auto& input : call.inputs) add(input);
  if (values.empty()) return std::nullopt;

  auto& folder =
      folder_.emplace(workspace(), workspace().path() / fmt::format("call-{:x}", raw(attempt_)),
                      /*may_hand_back=*/true, statistics_);
  std::map<std::string, FileEntry> entries;
  std::vector<FileClient::Wanted> files;
  for (auto* value : values) {
    const auto [entry, is_new] = entries.try_emplace(
        value->digest, FileEntry{.mode = S_IRUSR, .bytes = value->bytes, .digest = value->digest});
    auto source = path_on_head(call.home, value->name);
    value->name = folder.path() / hex_text(value->digest);
    if (is_new) {
      files.push_back(
          {.source = std::move(source), .entry = &entry->second, .destination = value->name});
    }
  }
  auto calls = *call.calls;
  calls.setup = share(std::move(setup));
  calls.function = share(std::move(function));
  call.calls = share(std::move(calls));
  return folder.fill(stop_, [&](bool /*afresh*/) {
    FileClient client{connection_, stop_};
    folder.fetch(client, files, {.worker_disk_bytes = call.worker_disk_bytes, .links_inputs = true},
                 stop_);
  });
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
