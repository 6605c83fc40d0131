#pragma once

#include "actors/files/input_folder.hpp"

namespace rota::actors {

/// Fetches what one call needs beyond its launch: the results that stand for its futures, and its
/// stored values. Those come through the cache, and stay in a folder until this object ends.
class CallInputs {
 public:
  /// The sizes of the stored values are noted in `statistics`.
  CallInputs(FileConnection& connection, AttemptId attempt, const std::stop_token& stop,
             Staged& statistics)
      : connection_(connection), attempt_(attempt), stop_(stop), statistics_(statistics) {}

  /// Puts the results in the call, and a path in place of each stored value's name. Returns the
  /// attempt's result if it cannot start, and throws `DiskShortage` if the disk is the cause.
  std::optional<Result> fetch(CallSpawn& call, const std::function<Workspace&()>& workspace);

 private:
  void fetch_results(CallSpawn& call);
  std::optional<Result> fetch_stored_values(CallSpawn& call,
                                            const std::function<Workspace&()>& workspace);

  FileConnection& connection_;
  AttemptId attempt_;
  std::stop_token stop_;
  Staged& statistics_;
  std::optional<InputFolder> folder_;
};

/// Stores the files of a call's result with its instance, and removes them from this machine.
/// Returns the result of the attempt, and adds to `statistics`.
Result store_call_result(FileConnection& connection, const CallHome& home, Result result,
                         const std::stop_token& stop, Staged& statistics);

}  // namespace rota::actors
