#pragma once

#include "actors/files/file_client.hpp"

namespace rota::actors {

/// Holds what ends the transfers of an attempt that is being stopped.
struct TransferStops {
  std::stop_source work;  ///< This ends the transfers of the inputs and the results.
  /// This ends the transfers of the logs, and of what the attempt wrote without succeeding.
  std::stop_source leftovers;
  std::shared_ptr<LastProgress> leftovers_progress = std::make_shared<LastProgress>();

  void stop_all() {
    work.request_stop();
    leftovers.request_stop();
  }
};

/// Sends what an attempt has left in its sandbox to the file server. Outputs get their final names
/// only if every rank has succeeded and all the outputs can be put in place. Otherwise they become
/// NAME.attempt-N.
class OutputSender {
 public:
  OutputSender(FileConnection& connection, const Sandbox& files, Path folder, std::uint32_t umask,
               const TransferStops& stops);

  /// Adds a log that lies at `source` on this machine. It is missing if the process never began.
  void add_log(const Path& source, const OutputFile& log);
  /// Sends the files. It takes the result of the process, and returns the result of the attempt.
  Result send(Result result);
  std::int64_t sent_bytes() const { return sent_bytes_; }

 private:
  enum class Contents : std::uint8_t { results, unfinished, only_logs };
  /// Holds the first step of an upload, and the path of each of its outputs on this machine.
  struct Batch {
    Upload step;
    std::vector<Path> sources;
    std::size_t files = 0;
  };
  struct Log {
    Path source;
    OutputFile file;
    std::uint64_t id = os::random_id();
  };

  /// Returns what is still to be sent. It changes the result if the outputs are not in place.
  std::optional<Contents> send_results(Result& result);
  /// `has_broken` says that sending these same files as results has failed already.
  std::optional<TransferFailure> send_leftovers(Contents contents, bool has_broken);
  void deliver(Contents contents);
  FileClient client_for_leftovers() const;
  void add_output(const TaskFile& output, Contents contents, Batch& batch,
                  const std::stop_token& stop) const;
  /// Returns each file of the sandbox that the output names, with its path on the server.
  std::vector<StagedFile> matches_of(const TaskFile& output) const;

  FileConnection& connection_;
  AttemptRef attempt_;
  const Sandbox& files_;
  Path folder_;
  std::uint32_t umask_;
  const TransferStops& stops_;
  std::vector<Log> logs_;
  std::int64_t sent_bytes_ = 0;
};

}  // namespace rota::actors
