#pragma once

#include "actors/data/cache.hpp"
#include "actors/data/line.hpp"
#include "core/messages/launching.hpp"

namespace rota {

/// Where a worker keeps its cache and its sandboxes. It is removed with this object, or if the
/// worker is killed, by the next one that makes such a folder beside it.
class Workspace {
 public:
  Workspace(const Path& workdir, std::function<void(CacheNews)> on_news);
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  const Path& path() const { return path_; }
  Cache& cache() { return cache_; }
  /// Makes it again if something has removed it, such as whatever cleans `/tmp`.
  void mend();

 private:
  Path path_;
  std::mutex mutex_;
  Fd lock_;
  Cache cache_;
};

/// One attempt's folder, from fetching its inputs to sending its outputs. For one thread at a time.
class SandboxFolder {
 public:
  SandboxFolder(Workspace& workspace, DepotLine& line, AttemptId attempt, const Spawn& spawn,
                const Leash& leash);
  SandboxFolder(const SandboxFolder&) = delete;
  SandboxFolder& operator=(const SandboxFolder&) = delete;
  ~SandboxFolder() { clear(); }

  /// Returns the attempt's result if it cannot start.
  std::optional<Result> fill();
  /// Has the process run here.
  void point(Spawn& spawn) const;
  /// Sends what is due, and returns the attempt's result in place of its process's.
  Result empty(Result result, Duration output_began);
  /// Of the whole attempt, so far.
  const Staged& figures() const { return figures_; }

 private:
  /// Returns the setback at which it gave up. It tells the step whether an earlier try has broken.
  std::optional<Setback> persist(const std::function<void(bool)>& step) const;
  void try_to_fill(bool afresh);
  void send(bool with_outputs);
  Path log_of(std::size_t stream) const;
  void clear();

  Workspace& workspace_;
  DepotLine& line_;
  AttemptId attempt_;
  Shared<Sandbox> files_;
  std::array<OutputFile, 2> logs_;  ///< Of `--output`, which travel too.
  std::uint32_t umask_;
  std::int64_t grant_bytes_;
  const Leash& leash_;
  Path path_;
  std::optional<Cache::Lease> lease_;
  std::int64_t input_bytes_ = 0;
  Staged figures_;
};

}  // namespace rota
