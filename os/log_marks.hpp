// The *marks* of a log record which submissions have begun to write it. They are kept with the
// file.
#pragma once

#include <vector>

#include "os/fd.hpp"

namespace rota::os {

struct LogMark {
  static constexpr std::uint64_t several_tasks = 0;

  std::uint64_t group = 0;  ///< This is the `group` of a `FileWriter`.
  /// This is the key of the group's only writer so far, or else `several_tasks`.
  std::uint64_t task = 0;
  std::uint32_t attempt = 0;  ///< This attempt of that task began the file.
};
/// The latest mark comes last.
using LogMarks = std::vector<LogMark>;

/// Keeps the marks in an extended attribute of the log, which leaves nothing in the user's folder.
/// Many network file systems have no such attributes, so there is also a *side file*, `.NAME.rota`.
class LogMarkStore {
 public:
  enum class SideFile : std::uint8_t { only_if_present, if_no_attribute, always };

  /// The log must stay open while this object lives. `path` must have no links in it.
  LogMarkStore(const Fd& log, const Path& path);

  /// Reads the marks from the attribute or the side file, and prefers the one that knows that
  /// group.
  LogMarks load(std::uint64_t group) const;
  /// Returns whether the marks were stored. If there are very many, it drops the oldest.
  bool save(const LogMarks& marks, SideFile side_file) const;

 private:
  const Fd& log_;
  Path side_file_;
};

/// Copies the attribute to a file that is about to take the log's place.
void copy_log_marks(const Fd& log, const Path& replacement);

}  // namespace rota::os
