// A child's folder, as its supervisor makes it and as its parent keeps it under `children/JOB`.
#pragma once

#include <optional>

#include "client/client.hpp"
#include "core/messages/nesting.hpp"

namespace rota::actors {

/// The content of the file `child`, which marks a folder as a child's.
struct ChildInfo {
  ChildRow row;
  std::string path;
  std::string parent_folder;  ///< Either this or `parent_access` is empty.
  std::string parent_access;
  bool ended = false;  ///< The supervisor sets this when it has finished with the child.

  client::Destination parent() const {
    return {parent_folder,
            parent_access.empty() ? std::nullopt : std::optional<Path>{parent_access}};
  }
  /// Returns where a child on several workers opens its port: only where its parent's port is open,
  /// or on the interface that leads to the parent.
  std::string host_to_listen_on() const;
  /// Returns nothing if the file is missing or damaged.
  static std::optional<ChildInfo> read(const os::Folder& folder);
  void write(const os::Folder& folder) const;

  ROTA_FIELDS(row, path, parent_folder, parent_access, ended)
};

/// Returns the next piece of the folder's lasting files, from that offset in the file of that name.
RecordsPart read_records(const Path& folder, const std::string& name, std::uint64_t offset);
/// Writes the piece durably. Throws `InputError` for a name that would lead out of the folder.
void write_records(const Path& folder, const RecordsPart& part);

}  // namespace rota::actors
