#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "os/fd.hpp"

namespace rota::actors {

/// Tasks' output, appended to a few large numbered files. The journal says what lies where, so
/// bytes that a crash left without a record are only wasted space.
class Packs {
 public:
  struct Extent {
    std::int64_t pack = 0;
    std::int64_t start = 0;
    std::int64_t length = 0;
  };

  explicit Packs(Path folder);

  /// Of the last append. Bytes that the journal refers to lie before it, and are never written
  /// over, even if their file has been deleted or cut.
  Extent end() const { return {pack_, size_, 0}; }
  void go_on_after(const Extent& end);
  bool has_grown() const { return committed_.has_value(); }

  /// Makes an empty pack, so that no later scheduler appends to an earlier one.
  void begin_new_pack();
  Extent append(std::string_view bytes);
  /// Makes all that was appended durable.
  void sync();
  void on_committed() { committed_.reset(); }
  /// Takes back what was appended since then, as far as the present file holds it.
  void roll_back();
  /// Removes the other files, and discards the rest of these. Each file's extents are in order.
  /// Returns the packs in which room stays taken, because the file system cannot punch holes.
  std::set<std::int64_t> keep_only(const std::map<std::int64_t, std::vector<Extent>>& used);
  /// Appends the bytes to `to`. Throws `Damage` if they are missing or do not match the checksum.
  void read(const Extent& extent, std::optional<std::int32_t> checksum, std::string& to);
  /// Gives the space back. Returns false if the file system cannot punch holes.
  bool discard(const Extent& extent);

  // For compaction.
  /// Copies the bytes to an unused place in the same pack, and returns that place.
  Extent copy_within(const Extent& extent, std::int64_t start);
  /// Copies the bytes to the end of a later pack, and returns that place.
  Extent copy_out(const Extent& extent);
  void sync_pack(std::int64_t pack);
  /// A pack that is cut to nothing is removed.
  void cut(std::int64_t pack, std::int64_t size);

  std::int64_t free_bytes() const;

 private:
  Path path_of(std::int64_t pack) const { return folder_ / (std::to_string(pack) + ".pack"); }
  int descriptor_of(std::int64_t pack);
  void flush();

  Path folder_;
  std::int64_t pack_ = 1;
  std::int64_t size_ = 0;
  std::optional<std::int64_t> committed_;  ///< The file's size then, if it has grown since.
  os::Fd file_;
  std::string unwritten_;
  bool unsynced_ = false;
  std::int64_t older_pack_ = 0;
  os::Fd older_file_;
};

}  // namespace rota::actors
