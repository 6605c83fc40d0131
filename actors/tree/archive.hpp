// Answers for children that have ended, from the folders that they have left in their parent's.
#pragma once

#include "actors/tree/records.hpp"
#include "core/messages/message.hpp"

namespace rota::actors {

/// Returns the children that have a folder in this one, oldest first.
std::vector<ChildRow> children_in(const os::Folder& folder);
/// Returns the latest child of that name, or the one whose job has that id. Throws `InputError` if
/// there is none.
const ChildRow& find_child(const std::vector<ChildRow>& children, const std::string& name,
                           const std::string& parent_path);
/// Makes the names unique: a child whose name a later child has taken is listed by its job's id.
Children listing_of(std::vector<ChildRow> children);
/// Splits a path of instances into its first name and the rest.
std::pair<std::string, std::string> split_first_name(std::string_view path);

/// Returns the news of portions that an ended attempt of the child has left for its parent.
Collected collect_from_records(const os::Folder& child, std::uint32_t attempt,
                               const Collect& request);
/// Answers from the records of a child that has ended, or of the descendant at `path` below it.
Message answer_from_records(const os::Folder& child, const std::string& path,
                            const Message& request);

}  // namespace rota::actors
