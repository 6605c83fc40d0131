// Lists, reads and checksums the files of an input or an output.
#pragma once

#include <sodium.h>
#include <sys/stat.h>

#include "actors/data/trouble.hpp"

namespace rota {

/// Of all the inputs, or all the outputs, of a task.
inline constexpr std::size_t most_staged_files = 500'000;
/// An output has a name that begins like this until it is whole.
inline constexpr std::string_view draft_prefix = ".rota-part-";

/// BLAKE2b, of 256 bits.
class Digester {
 public:
  Digester();
  void add(std::string_view bytes);
  std::string finish();

  static std::string of(std::string_view bytes);

 private:
  crypto_generichash_state state_{};
};

/// What changes whenever a file does.
struct Stamp {
  dev_t device = 0;
  ino_t inode = 0;
  std::int64_t bytes = 0;
  std::int64_t modified_ns = 0;
  std::int64_t changed_ns = 0;

  static Stamp of(const struct stat& facts);
  static Stamp of(const Fd& file);
  bool operator==(const Stamp&) const = default;
};

struct ListedFile {
  FileEntry entry;  ///< Without a digest.
  Stamp stamp;
};

/// The file, or the folder and all below it. Links are followed, but not out of `bounds`, if that
/// is given. `count` is of the task's files so far. Throws `lasting` trouble.
std::vector<ListedFile> list_files(const Path& top, const Path& bounds, std::size_t& count,
                                   const Leash& leash);

inline Path path_of_entry(const Path& top, const FileEntry& entry) {
  return entry.name.empty() ? top : top / entry.name;
}

/// These throw an `Error` that names the file.
Fd open_to_read(const Path& path);
std::string read_extent(const Fd& file, const Path& path, std::int64_t offset, std::int64_t bytes);
void write_extent(const Fd& file, const Path& path, std::int64_t offset, std::string_view bytes);

/// `WHAT 'PATH': ` and the system's words.
[[noreturn]] void throw_file_error(const std::string& what, const Path& path);
/// Whole, unlike `in_quotes`, since the end of a path says the most.
std::string quoted_path(const Path& path);

}  // namespace rota
