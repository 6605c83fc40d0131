#pragma once

#include "daemon/backup/journal_sources.hpp"

namespace rota::daemon::backup {

/// Copies an instance and all its descendants, parents first, whether or not they run.
///
/// Each instance's copy is of one moment. A child's moment is later than its parent's, so a child's
/// copy has all that its parent's copy has heard from it.
class TreeCopy {
 public:
  /// `check_signals` is called often, and may throw to end the copy.
  TreeCopy(const SourceFolder& root, OnPiece check_signals, client::Warn warn)
      : root_(root), check_signals_(std::move(check_signals)), warn_(std::move(warn)) {}

  /// Writes the copy durably into the empty folder, all but the root's `locks`.
  void write_to(const os::Folder& to) { copy_subtree(root_, to); }

  std::int64_t instances() const { return instances_; }
  /// Returns the first job id of the root that the copy does not have.
  JobId next_job() const { return next_job_; }

 private:
  void copy_subtree(const SourceFolder& from, const os::Folder& to);
  /// Copies one instance, as often as it takes, and returns the children that belong with the copy.
  std::vector<ChildEntry> copy_instance(const SourceFolder& from, const os::Folder& to);
  std::vector<ChildEntry> try_to_copy_instance(const SourceFolder& from, const os::Folder& to);
  /// Returns the destination that reaches the folder's scheduler through its ancestors.
  client::Destination destination_of(const SourceFolder& folder) const;

  const SourceFolder& root_;
  OnPiece check_signals_;
  client::Warn warn_;
  std::int64_t instances_ = 0;
  JobId next_job_{1};
};

}  // namespace rota::daemon::backup
