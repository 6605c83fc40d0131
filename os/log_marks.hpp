// The record, kept with a log file, of the submissions that have begun to write it.
#pragma once

#include <vector>

#include "os/fd.hpp"

namespace rota::os {

struct LogMark {
  static constexpr std::uint64_t several_tasks = 0;

  std::uint64_t group = 0;    ///< As in `FileWriter`.
  std::uint64_t task = 0;     ///< The key of the group's only writer so far, or `several_tasks`.
  std::uint32_t attempt = 0;  ///< That task's attempt which began the file.
};
/// The latest is last.
using LogMarks = std::vector<LogMark>;

/// Keeps the marks in an extended attribute of the log, which leaves nothing in the user's folder.
/// Many network file systems have no such attributes, so there is also a *side file*, `.NAME.rota`.
class LogMarkStore {
 public:
  enum class SideFile : std::uint8_t { only_if_present, if_no_attribute, always };

  /// The file must outlive this object. `path` has no links in it.
  LogMarkStore(const Fd& log, const Path& path);

  /// Of the two places, it prefers one that knows that group.
  LogMarks load(std::uint64_t group) const;
  /// Returns whether they are stored. The oldest are dropped if there are very many.
  bool save(const LogMarks& marks, SideFile side_file) const;

 private:
  const Fd& log_;
  Path side_file_;
};

/// For a file that is about to take the log's place.
void copy_log_marks(const Fd& log, const Path& successor);

}  // namespace rota::os
