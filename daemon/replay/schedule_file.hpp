#pragma once

#include <string>

#include "core/sim/workload.hpp"
#include "os/fd.hpp"

namespace rota::daemon {

/// Writes the CSV file of `rota sim --schedule`, which has a row for each task under each preset.
class ScheduleFile {
 public:
  /// Opens the file and empties it. The path `-` means the standard output.
  explicit ScheduleFile(const std::string& path);

  void add(const sim::Workload& workload, const sim::Schedule& schedule, const std::string& preset);

 private:
  void flush();

  std::string name_;
  os::Fd file_;
  std::string text_;  ///< This text has not been written yet.
};

}  // namespace rota::daemon
