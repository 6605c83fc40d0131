#pragma once

#include <functional>
#include <string>

#include "core/sim/tree.hpp"
#include "core/sim/workload.hpp"
#include "os/fd.hpp"

namespace rota::daemon {

/// Writes the CSV file of `rota sim --schedule`, which has a row for each task under each preset.
class ScheduleFile {
 public:
  /// Opens the file and empties it. The path `-` means the standard output. The file of a tree has
  /// one more column, for each job's instance.
  ScheduleFile(const std::string& path, bool is_of_a_tree);

  void add(const sim::Workload& workload, const sim::Schedule& schedule, const std::string& preset);
  void add(const sim::Workload& workload, const sim::Schedule& schedule, const sim::Tree& tree,
           const sim::Destinations& destinations);

 private:
  /// `append_last_cells` gets a job's index in the workload.
  void add_rows(const sim::Workload& workload, const sim::Schedule& schedule,
                const std::function<void(std::size_t)>& append_last_cells);
  void flush();

  std::string name_;
  os::Fd file_;
  std::string text_;  ///< This text has not been written yet.
};

}  // namespace rota::daemon
