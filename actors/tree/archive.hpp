#pragma once

#include "actors/tree/records.hpp"
#include "core/messages/message.hpp"

namespace rota::actors {

/// The children that have a folder in this one, oldest first.
std::vector<ChildRow> children_in(const os::Folder& folder);
/// The latest of that name, or the one with that job's id. Throws `InputError` if there is none.
const ChildRow& find_child(const std::vector<ChildRow>& children, const std::string& name,
                           const std::string& parent_path);
/// Gives the id as the name of each child whose name a later one has.
Children listing_of(std::vector<ChildRow> children);
/// The path's first name, and the rest.
std::pair<std::string, std::string> first_step(std::string_view path);

/// What is left in the outbox of that attempt, which has ended.
Collected collect_from_records(const os::Folder& child, std::uint32_t attempt,
                               const Collect& request);
/// Answers from the records of a child that has ended, or of the descendant at `path` below it.
Message answer_from_records(const os::Folder& child, const std::string& path,
                            const Message& request);

}  // namespace rota::actors
