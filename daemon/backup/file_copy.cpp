#include "daemon/backup/file_copy.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <limits>

#include "core/model/payload.hpp"
#include "os/files.hpp"

namespace rota::daemon::backup {
namespace {

/// Copies ranges of one file to the same offsets of a new one.
class RangeCopier {
 public:
  RangeCopier(os::Fd source, const Path& from, const Path& to)
      : from_(from),
        to_(to),
        source_(std::move(source)),
        copy_(os::open_file(to, O_WRONLY | O_CREAT | O_TRUNC)) {}

  /// Returns false if the source ends before `end`.
  bool copy(std::int64_t start, std::int64_t end, const OnPiece& on_piece) {
    constexpr std::int64_t piece_bytes = std::int64_t{1} << 18U;
    // The instance's own syncs may have to wait for what this has left unsynced on the same disk.
    constexpr std::int64_t most_unsynced_bytes = std::int64_t{16} << 20U;
    while (start < end) {
      piece_.resize(static_cast<std::size_t>(std::min(end - start, piece_bytes)));
      const auto count = pread(source_.get(), piece_.data(), piece_.size(), start);
      if (count < 0) os::throw_system_error("cannot read " + from_.filename().string());
      if (count == 0) return false;
      if (lseek(copy_.get(), start, SEEK_SET) < 0 ||
          !os::write_all(copy_.get(), {piece_.data(), static_cast<std::size_t>(count)}))
        os::throw_system_error("cannot write " + to_.string());
      start += count;
      unsynced_bytes_ += count;
      if (unsynced_bytes_ >= most_unsynced_bytes) sync();
      on_piece();
    }
    return true;
  }

  void sync() {
    unsynced_bytes_ = 0;
    if (fdatasync(copy_.get()) != 0) os::throw_system_error("cannot write " + to_.string());
  }

 private:
  const Path& from_;
  const Path& to_;
  os::Fd source_;
  os::Fd copy_;
  std::string piece_;
  std::int64_t unsynced_bytes_ = 0;
};

os::Fd open_unless_missing(const Path& file) {
  auto source = os::try_open(file, O_RDONLY);
  if (!source && errno != ENOENT) os::throw_system_error("cannot read " + file.filename().string());
  return source;
}

}  // namespace

bool copy_whole_file(const Path& from, const Path& to, const OnPiece& on_piece) {
  auto source = open_unless_missing(from);
  if (!source) return false;
  RangeCopier copier{std::move(source), from, to};
  copier.copy(0, std::numeric_limits<std::int64_t>::max(), on_piece);
  copier.sync();
  return true;
}

void copy_values(const os::Folder& from, const os::Folder& to, const OnPiece& on_piece) {
  std::error_code missing;
  for (const auto& file : std::filesystem::directory_iterator{from.values(), missing}) {
    const auto name = file.path().filename();
    if (!StoredValue::is_name(name.native())) continue;
    create_directory(to.values());
    copy_whole_file(file, to.values() / name, on_piece);
  }
  if (exists(to.values())) os::sync_folder(to.values());
}

bool copy_extents(const Path& from, const Path& to, std::span<const actors::Packs::Extent> extents,
                  const OnPiece& on_piece) {
  auto source = open_unless_missing(from);
  if (!source) return false;
  RangeCopier copier{std::move(source), from, to};
  bool is_whole = true;
  for (const auto& extent : extents)
    is_whole = is_whole && copier.copy(extent.start, extent.start + extent.length, on_piece);
  copier.sync();
  return is_whole;
}

}  // namespace rota::daemon::backup
