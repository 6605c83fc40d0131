#pragma once

#include <string>

#include "core/sim/workload.hpp"
#include "os/fd.hpp"

namespace rota::daemon {

/// The CSV of `rota sim --schedule`: a row for each task under each preset.
class ScheduleFile {
 public:
  /// `-` is the standard output.
  explicit ScheduleFile(const std::string& path);

  void add(const sim::Workload& workload, const sim::Schedule& schedule, const std::string& preset);

 private:
  void flush();

  std::string name_;
  os::Fd file_;
  std::string text_;
};

}  // namespace rota::daemon
