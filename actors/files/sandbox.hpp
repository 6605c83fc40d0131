#pragma once

#include "actors/files/input_folder.hpp"
#include "actors/files/output_sender.hpp"

namespace rota::actors {

/// Manages one attempt's folder, from fetching its inputs to sending its outputs. Only one thread
/// at a time may use it.
class SandboxFolder {
 public:
  SandboxFolder(Workspace& workspace, FileConnection& connection, AttemptId attempt,
                const Spawn& spawn, const TransferStops& stops);
  SandboxFolder(const SandboxFolder&) = delete;
  SandboxFolder& operator=(const SandboxFolder&) = delete;
  ~SandboxFolder() { clear(); }

  /// Fetches the inputs. Returns the attempt's result if they keep it from starting, and throws
  /// `DiskShortage` if the worker's disk does.
  std::optional<Result> fill();
  /// Changes the spawn so that its process runs in the sandbox.
  void adapt_spawn(Spawn& spawn) const;
  /// Sends the outputs and logs, and removes the sandbox. It takes the result of the process, and
  /// returns the result of the attempt.
  Result send_outputs(Result result, Duration output_began);
  /// Returns whether `send_outputs` may wait for as long as another worker's process runs.
  bool awaits_other_ranks() const { return files_->has_other_ranks && !files_->outputs.empty(); }
  /// Returns what the attempt has moved and used so far.
  const Staged& statistics() const { return statistics_; }

 private:
  void try_to_fill(bool afresh);
  void blame_a_full_disk(Result& result);
  Path log_of(std::size_t stream) const;
  void clear();

  Workspace& workspace_;
  FileConnection& connection_;
  Shared<Sandbox> files_;
  std::array<OutputFile, 2> logs_;  ///< These are the files of `--output` and `--error`.
  std::uint32_t umask_;
  std::int64_t grant_bytes_;
  const TransferStops& stops_;
  Staged statistics_;
  InputFolder folder_;
  std::int64_t input_bytes_ = 0;
};

}  // namespace rota::actors
