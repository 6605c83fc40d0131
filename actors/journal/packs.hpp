#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "os/fd.hpp"

namespace rota::actors {

/// The *packs* are a few large numbered files, to which tasks' output is appended. The journal says
/// what lies where, so bytes that a crash left without a record only waste space.
///
/// Invariant: bytes that the journal refers to are never written over, even if somebody has deleted
/// or cut their file.
class Packs {
 public:
  struct Extent {
    std::int64_t pack = 0;
    std::int64_t start = 0;
    std::int64_t length = 0;
  };

  explicit Packs(Path folder);
  static std::string file_name_of(std::int64_t pack) { return std::to_string(pack) + ".pack"; }

  /// Returns the place where the last append ended.
  Extent end() const { return {.pack = pack_, .start = size_}; }
  /// Makes sure that appends come after that place, where an earlier scheduler stopped.
  void continue_after(const Extent& end);
  /// Says whether anything has been appended since the last commit.
  bool has_grown() const { return committed_size_.has_value(); }

  /// Makes an empty pack, so that no later scheduler appends to an earlier one.
  void begin_new_pack();
  Extent append(std::string_view bytes);
  /// Makes all that was appended durable.
  void sync();
  void on_committed() { committed_size_.reset(); }
  /// Takes back what was appended since the last commit, as far as the present pack holds it.
  void roll_back();
  /// Returns the size of each pack's file.
  std::map<std::int64_t, std::int64_t> sizes() const;
  /// Returns 0 for a pack that is missing.
  std::int64_t size_of(std::int64_t pack) const;
  /// Appends the bytes to `to`. Throws `Damage` if they are missing or do not match the checksum.
  void read(const Extent& extent, std::optional<std::int32_t> checksum, std::string& to);
  /// Gives the extent's room back. Returns false if the file system cannot punch holes.
  bool discard(const Extent& extent);

  /// Copies the bytes to an unused place in the same pack, and returns that place. This and the
  /// next three functions are for compaction.
  Extent copy_within(const Extent& extent, std::int64_t start);
  /// Copies the bytes to the end of a later pack, and returns that place.
  Extent copy_out(const Extent& extent);
  void sync_pack(std::int64_t pack);
  /// Shortens a pack. A pack that is cut to nothing is removed.
  void cut(std::int64_t pack, std::int64_t size);

  std::int64_t free_bytes() const;

 private:
  Path path_of(std::int64_t pack) const { return folder_ / file_name_of(pack); }
  int descriptor_of(std::int64_t pack);
  void flush();

  Path folder_;
  std::int64_t pack_ = 1;  ///< Appends go to this pack.
  std::int64_t size_ = 0;
  /// This is the pack's size at the last commit. It is set only if the pack has grown since.
  std::optional<std::int64_t> committed_size_;
  os::Fd file_;
  std::string unwritten_;
  bool unsynced_ = false;
  std::int64_t older_pack_ = 0;  ///< One earlier pack is kept open for reading.
  os::Fd older_file_;
};

}  // namespace rota::actors
