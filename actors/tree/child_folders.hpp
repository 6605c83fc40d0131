// Each child has a folder `children/JOB` in its parent's, from its first start until it is purged.
#pragma once

#include "actors/journal/store.hpp"
#include "actors/tree/child_info.hpp"
#include "core/messages/site.hpp"

namespace rota::actors {

/// Makes the folder in which the child's scheduler is to start, or brings it up to date.
///
/// A child without a command takes over the folder of the latest such child of the same name, whose
/// scheduler must have ended. The folder of an earlier run of a command is moved aside.
void prepare_child_folder(const Site& parent, const Path& root_folder, const ChildRow& child);

/// Notes in the folders of an earlier release which children had a command. `store` is the journal
/// in `folder`.
void upgrade_child_folders(const os::Folder& folder, Store& store);

/// Counts the unfinished tasks of a child that has ended, and of its descendants.
std::int64_t unfinished_tasks_in(const os::Folder& child);

/// Waits a moment for the scheduler of a child that has ended, which may still be closing its
/// files.
void await_exit(const os::Folder& child);

}  // namespace rota::actors
