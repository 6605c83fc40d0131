#pragma once

#include "actors/files/file_client.hpp"
#include "actors/files/workspace.hpp"

namespace rota::actors {

/// Fetches what one call needs beyond its launch: the results that stand for its futures, and its
/// stored values. Those come through the cache, and stay in a folder until this object ends.
class CallInputs {
 public:
  CallInputs(FileConnection& connection, AttemptId attempt, const std::stop_token& stop)
      : connection_(connection), attempt_(attempt), stop_(stop) {}
  CallInputs(const CallInputs&) = delete;
  CallInputs& operator=(const CallInputs&) = delete;
  ~CallInputs() { clear(); }

  /// Puts the results in the call, and a path in place of each stored value's name. Returns the
  /// attempt's result if it cannot start, and throws `DiskShortage` if the disk is the cause.
  std::optional<Result> fetch(CallSpawn& call, const std::function<Workspace&()>& workspace);
  const Staged& statistics() const { return statistics_; }

 private:
  void fetch_results(CallSpawn& call);
  void fetch_files(const CallSpawn& call, const std::vector<StoredValue*>& values,
                   Workspace& workspace);
  void clear();

  FileConnection& connection_;
  AttemptId attempt_;
  std::stop_token stop_;
  Path folder_;
  std::optional<Cache::Space> space_;
  Staged statistics_;
};

/// Stores the files of a call's result with its instance, and removes them from this machine.
/// Returns the result of the attempt, and adds to `statistics`.
Result store_call_result(FileConnection& connection, const CallHome& home, Result result,
                         const std::stop_token& stop, Staged& statistics);

}  // namespace rota::actors
