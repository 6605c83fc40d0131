// Lists, reads and checksums the files of an input or an output.
#pragma once

#include <sodium.h>
#include <sys/stat.h>

#include "actors/files/transfer_error.hpp"

namespace rota::actors {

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
  static Stamp of(const os::Fd& file);
  bool operator==(const Stamp&) const = default;
};

struct ListedFile {
  FileEntry entry;  ///< Without a digest.
  Stamp stamp;
};

/// What a listing does with a file below the top that cannot be sent, such as a broken link.
enum class BadFiles : std::uint8_t { refuse, leave_out };

/// The file, or the folder and all below it. Links are followed, but not out of `bounds`, if that
/// is given. `count` is of the task's files so far. Throws `lasting` trouble.
std::vector<ListedFile> list_files(const Path& top, const Path& bounds, std::size_t& count,
                                   const Leash& leash, BadFiles bad_files = BadFiles::refuse);

inline Path path_of_entry(const Path& top, const FileEntry& entry) {
  return entry.name.empty() ? top : top / entry.name;
}

/// These throw an `Error` that names the file.
os::Fd open_to_read(const Path& path);
std::string read_extent(const os::Fd& file, const Path& path, std::int64_t offset,
                        std::int64_t bytes);
void write_extent(const os::Fd& file, const Path& path, std::int64_t offset,
                  std::string_view bytes);

/// How many bytes at the start of `part` are in `whole` from that offset on.
std::int64_t count_equal_bytes(const Path& part, const Path& whole, std::int64_t offset);

/// An operation on a file has failed.
class FileError : public Error {
 public:
  FileError(int code, const std::string& message) : Error(message), code_(code) {}

  int code() const { return code_; }

 private:
  int code_;
};
/// The `errno` behind the exception that is being handled, or 0.
int current_error_code();
/// A full quota counts too.
inline bool means_disk_is_full(int code) { return code == ENOSPC || code == EDQUOT; }

/// Throws a `FileError` of `WHAT 'PATH': ` and the system's words.
[[noreturn]] void throw_file_error(const std::string& what, const Path& path);
/// Whole, unlike `in_quotes`, since the end of a path says the most.
std::string quoted_path(const Path& path);

}  // namespace rota::actors
