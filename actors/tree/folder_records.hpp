#pragma once

#include <optional>

#include "actors/files/contents.hpp"
#include "actors/journal/store.hpp"
#include "actors/tree/child_info.hpp"
#include "os/folder.hpp"

namespace rota::actors {

/// Answers the requests that only read, from the folder of one instance that does not run.
/// Invariant: it changes no file, and gives no answer from a journal that has changed while open.
class FolderRecords {
 public:
  /// Unless `may_tasks_run`, a task that the journal has as running counts as lost.
  FolderRecords(const Path& folder, bool may_tasks_run);

  const os::Folder& folder() const { return folder_; }
  Message answer(const Message& request);

 private:
  using Stamps = std::array<FileStamp, 2>;

  std::string path() const { return info_ ? info_->path : "/"; }
  Stamps journal_stamps() const;
  /// Opens the journal when it is first needed.
  Store& store();
  Message answer_from_journal(const Message& request);
  Status status();
  TaskList list(ListTasks request);
  template <class Count>
  BasicCounts<Count> as_they_stand(BasicCounts<Count> counts) const;
  Explanation explain(const JobRef& id);

  os::Folder folder_;
  std::optional<ChildInfo> info_;  ///< It is unset for a root.
  bool may_tasks_run_;
  std::optional<Store> store_;
  Stamps stamps_{};
};

}  // namespace rota::actors
