// Answers for instances that do not run, from the folders that they have left.
#pragma once

#include "actors/tree/folder_records.hpp"
#include "client/records.hpp"
#include "core/messages/message.hpp"
#include "os/folder.hpp"

namespace rota::actors {

/// Returns the rows of the children that have a folder in this one, oldest first.
std::vector<ChildRow> ended_children_in(const os::Folder& folder);
/// Returns the job of the latest of the children with that name, or of the one that is or resumes
/// the job with that id. Throws `InputError` if there is none.
JobId find_child(const os::Folder& folder, const std::vector<ChildRow>& children,
                 const std::string& name, const std::string& parent_path);
/// Makes the names unique: a child whose name a later child has taken is listed by its job's id.
Children listing_of(std::vector<ChildRow> children);
/// Splits a path of instances into its first name and the rest.
std::pair<std::string, std::string> split_first_name(std::string_view path);

/// Answers from the records of a child that has ended, or of the descendant at `path` below it.
Message answer_from_records(const os::Folder& child, const std::string& path,
                            const Message& request);

/// Answers for the instance in one folder, and for its descendants. It changes no file.
class Archive : public client::Records {
 public:
  /// `may_tasks_run` says that workers may have outlived the scheduler, with their tasks.
  Archive(Path top, bool may_tasks_run) : top_(std::move(top)), may_tasks_run_(may_tasks_run) {}

  Message answer(const std::string& path, const Message& request) override;

 private:
  Path top_;
  bool may_tasks_run_;
  std::string path_;
  std::optional<FolderRecords> records_;  ///< These are of the instance at `path_`.
};

}  // namespace rota::actors
