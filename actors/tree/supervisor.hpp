// The processes of a child's job. Each rank runs a worker on its slice of a worker of the parent.
// Rank 0 also runs the scheduler and any command, and hands the records to the parent at the end.
#pragma once

#include "actors/tree/records.hpp"
#include "core/model/settings.hpp"
#include "os/process.hpp"

namespace rota::actors {

struct SupervisorSetup {
  ChildInfo birth;
  Choice choice;
  std::uint32_t rank = 0;
  std::vector<std::string> worker_options;
  std::vector<std::string> command;  ///< Often empty.
  Duration ends = endless;           ///< When the parent's worker will leave, by `steady_time`.
  Path workdir;                      ///< For the folder, where the parent's cannot be reached.
};

/// Each returns the job's exit status.
int supervise_first_rank(const SupervisorSetup& setup);
int supervise_other_rank(const SupervisorSetup& setup);

/// One of Rota's own processes, which is started again if it crashes.
class Respawned {
 public:
  /// What the status 0 means. A worker has it after anybody's TERM as well as when it is dismissed,
  /// so it is started again if it is still wanted a moment later.
  enum class Zero : std::uint8_t { is_the_end, is_no_end };

  /// `start` gives a new process each time.
  Respawned(std::string what, Zero zero, std::function<os::Child()> start);

  /// Whether it has ended for good: by itself, or in any way once it has been told to.
  /// Throws if it crashes again and again.
  bool has_ended();
  /// When `has_ended` must be called again, by `steady_time`.
  Duration restart_at() const { return terminated_ ? endless : restart_at_; }
  void terminate();
  /// It then counts as having crashed.
  void kill() { process_->signal(SIGKILL); }

 private:
  std::string what_;
  Zero zero_;
  Duration restart_at_ = endless;
  std::function<os::Child()> start_;
  std::optional<os::Child> process_;
  std::vector<Duration> crashes_;
  bool terminated_ = false;
};

/// A worker with that log, for the instance that the option names.
os::Child start_slice(const SupervisorSetup& setup, const std::string& instance_option,
                      const Path& log);

/// A new folder that is removed with this object.
class PassingFolder {
 public:
  explicit PassingFolder(const Path& parent);
  PassingFolder(const PassingFolder&) = delete;
  PassingFolder& operator=(const PassingFolder&) = delete;
  ~PassingFolder();

  const Path& path() const { return path_; }

 private:
  Path path_;
};

}  // namespace rota::actors
