// A child's folder, as its supervisor makes it and as its parent keeps it under `children/JOB`.
#pragma once

#include <optional>

#include "client/client.hpp"
#include "core/messages/nesting.hpp"

namespace rota::actors {

/// The file `child`, which makes a folder a child's.
struct ChildInfo {
  ChildRow row;
  std::string path;
  std::string parent_folder;  ///< One of these two is empty.
  std::string parent_access;
  bool ended = false;  ///< Its supervisor has done with it.

  client::Destination parent() const {
    return {parent_folder,
            parent_access.empty() ? std::nullopt : std::optional<Path>{parent_access}};
  }
  /// The port of a child on several workers is open only where its parent's is, or towards it.
  std::string host_to_listen_on() const;
  /// Nothing if the file is missing or damaged.
  static std::optional<ChildInfo> read(const os::Folder& folder);
  void write(const os::Folder& folder) const;

  ROTA_FIELDS(row, path, parent_folder, parent_access, ended)
};

/// The piece that follows that place, among the folder's lasting files and its descendants'.
RecordsPart read_records(const Path& folder, const std::string& name, std::uint64_t offset);
/// Durably. Throws `InputError` for a name that would lead out of the folder.
void write_records(const Path& folder, const RecordsPart& part);

}  // namespace rota::actors
