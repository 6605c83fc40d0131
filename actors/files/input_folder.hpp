#pragma once

#include "actors/files/file_client.hpp"
#include "actors/files/workspace.hpp"

namespace rota::actors {

/// Returns the result of an attempt whose inputs could not be fetched.
Result result_without_inputs(const TransferFailure& failure);

/// Owns the folder that holds one attempt's input files, and its share of the worker's disk. It
/// fetches the files through the cache. Only one thread at a time may use it.
class InputFolder {
 public:
  /// With `may_hand_back`, an attempt that other tasks leave no room for goes back to the
  /// scheduler. The sizes of the inputs are noted in `statistics`.
  InputFolder(Workspace& workspace, Path path, bool may_hand_back, Staged& statistics)
      : workspace_(workspace),
        path_(std::move(path)),
        may_hand_back_(may_hand_back),
        statistics_(statistics) {}
  InputFolder(const InputFolder&) = delete;
  InputFolder& operator=(const InputFolder&) = delete;
  ~InputFolder() { clear(); }

  const Path& path() const { return path_; }
  /// Runs the step, which calls `fetch`, as `retry_transfer` does. Each try finds the folder empty.
  /// Returns the attempt's result if it cannot start, and throws `DiskShortage` if the worker's
  /// disk is the cause.
  std::optional<Result> fill(const std::stop_token& stop,
                             const std::function<void(bool afresh)>& step);
  /// Waits for room, and puts each file at its destination. It adds the files to `needs`.
  void fetch(FileClient& client, const std::vector<FileClient::Wanted>& files,
             worker::DiskBudget::Needs needs, const std::stop_token& stop);
  /// Returns the room that `fetch` has reserved.
  Cache::Space& space();
  /// Removes the folder, and gives up its room.
  void clear();

 private:
  /// Handles a write that the disk has refused. Throws `DiskShortage` if another try would not
  /// help.
  void on_disk_error(int code, const std::string& message);

  Workspace& workspace_;
  Path path_;
  bool may_hand_back_;
  Staged& statistics_;
  bool has_met_full_disk_ = false;
  std::optional<Cache::Space> space_;
};

}  // namespace rota::actors
