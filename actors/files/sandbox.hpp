#pragma once

#include "actors/files/output_sender.hpp"
#include "actors/files/workspace.hpp"

namespace rota::actors {

/// One attempt's folder, from fetching its inputs to sending its outputs. For one thread at a time.
class SandboxFolder {
 public:
  SandboxFolder(Workspace& workspace, DepotLine& line, AttemptId attempt, const Spawn& spawn,
                const Leashes& leashes);
  SandboxFolder(const SandboxFolder&) = delete;
  SandboxFolder& operator=(const SandboxFolder&) = delete;
  ~SandboxFolder() { clear(); }

  /// Returns the attempt's result if its inputs keep it from starting. Throws `DiskShortage` if
  /// the worker's disk does.
  std::optional<Result> fill();
  /// Has the process run here.
  void point(Spawn& spawn) const;
  /// Sends what is due, and returns the attempt's result in place of its process's.
  Result empty(Result result, Duration output_began);
  /// Whether `empty` may wait for as long as another worker's process runs.
  bool awaits_other_ranks() const { return files_->has_other_ranks && !files_->outputs.empty(); }
  /// Of the whole attempt, so far.
  const Staged& figures() const { return figures_; }

 private:
  void try_to_fill(bool afresh);
  /// For a disk that has refused a write. Throws `DiskShortage` if another try would not help.
  void on_disk_error(int code, const std::string& message);
  void blame_a_full_disk(Result& result);
  Path log_of(std::size_t stream) const;
  void clear();

  Workspace& workspace_;
  DepotLine& line_;
  AttemptId attempt_;
  Shared<Sandbox> files_;
  std::array<OutputFile, 2> logs_;  ///< Of `--output`, which travel too.
  std::uint32_t umask_;
  std::int64_t grant_bytes_;
  const Leashes& leashes_;
  Path path_;
  std::optional<Cache::Lease> lease_;
  std::int64_t input_bytes_ = 0;
  bool has_met_full_disk_ = false;
  Staged figures_;
};

}  // namespace rota::actors
