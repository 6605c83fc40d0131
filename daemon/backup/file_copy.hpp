#pragma once

#include <functional>
#include <span>

#include "actors/journal/packs.hpp"
#include "os/folder.hpp"

namespace rota::daemon::backup {

/// A copy calls this after each piece. It may throw, to end the copy.
using OnPiece = std::function<void()>;

/// Copies the whole file durably. Returns false, and makes nothing, if there is no such file.
bool copy_whole_file(const Path& from, const Path& to, const OnPiece& on_piece);

/// Copies the stored values of one instance's folder into another's, durably.
void copy_values(const os::Folder& from, const os::Folder& to, const OnPiece& on_piece);

/// Copies these extents of a pack durably, each to the same offset, and leaves holes between them.
/// Returns false if the pack is missing or ends too soon.
bool copy_extents(const Path& from, const Path& to, std::span<const actors::Packs::Extent> extents,
                  const OnPiece& on_piece);

}  // namespace rota::daemon::backup
