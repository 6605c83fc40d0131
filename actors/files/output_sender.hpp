#pragma once

#include "actors/files/file_client.hpp"

namespace rota::actors {

/// What ends the transfers of an attempt that is being stopped.
struct Leashes {
  Leash work;     ///< For its inputs and its results.
  Leash remains;  ///< For its logs, and for what it wrote without succeeding.

  void pull() {
    work.pull_within({});
    remains.pull_within({});
  }
};

/// Sends home what an attempt has left in its sandbox. Outputs get their final names only if every
/// rank has succeeded and all of them can be put in place. Otherwise they become NAME.attempt-N.
class OutputSender {
 public:
  OutputSender(DepotLine& line, AttemptId attempt, const Sandbox& files, Path folder,
               std::uint32_t umask, const Leashes& leashes);

  /// The worker has it at `source`, unless the process never began.
  void add_log(const Path& source, const OutputFile& log);
  /// Takes the result of the process, and returns that of the attempt.
  Result send(Result result);
  std::int64_t sent_bytes() const { return sent_bytes_; }

 private:
  enum class Contents : std::uint8_t { results, unfinished, only_logs };
  /// The first step of a transfer, and where each of its outputs is on the worker.
  struct Parcel {
    Upload step;
    std::vector<Path> sources;
    std::size_t files = 0;
  };
  struct Log {
    Path source;
    OutputFile file;
    std::uint64_t id = os::random_id();
  };

  /// Returns what is still to be sent, and changes the result if the outputs are not in place.
  std::optional<Contents> send_results(Result& result);
  std::optional<TransferFailure> send_remains(Contents contents, bool has_broken);
  void deliver(Contents contents, const Leash& leash);
  void pack_output(const TaskFile& output, Contents contents, Parcel& parcel,
                   const Leash& leash) const;
  /// Each file of the sandbox that the output names, with its path at home.
  std::vector<StagedFile> matches_of(const TaskFile& output) const;

  DepotLine& line_;
  AttemptId attempt_;
  const Sandbox& files_;
  Path folder_;
  std::uint32_t umask_;
  const Leashes& leashes_;
  std::vector<Log> logs_;
  std::int64_t sent_bytes_ = 0;
};

}  // namespace rota::actors
