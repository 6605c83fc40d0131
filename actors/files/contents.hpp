// These functions list, read and checksum the files of an input or an output.
#pragma once

#include <sys/stat.h>

#include "actors/files/stopping.hpp"
#include "actors/files/transfer_error.hpp"
#include "transport/digester.hpp"

namespace rota::actors {

/// An output has a name that begins like this until it is whole.
inline constexpr std::string_view partial_name_prefix = ".rota-part-";

using transport::Digester;

/// Holds the parts of a file's status that change whenever its content does.
struct FileStamp {
  dev_t device = 0;
  ino_t inode = 0;
  std::int64_t bytes = 0;
  std::int64_t modified_ns = 0;
  std::int64_t changed_ns = 0;

  static FileStamp of(const struct stat& status);
  static FileStamp of(const os::Fd& file);
  bool operator==(const FileStamp&) const = default;
};

struct ListedFile {
  FileEntry entry;  ///< Its digest is empty.
  FileStamp stamp;
};

/// Says what a listing does when a file inside a folder cannot be sent, such as a broken link.
enum class BadFiles : std::uint8_t { refuse, leave_out };

/// Lists the file, or the folder and all that is below it. Links are followed, but not out of
/// `bounds`, which is the sandbox for an output and empty for an input. `count` counts the task's
/// files across calls. Throws a `lasting` `TransferError`.
std::vector<ListedFile> list_files(const Path& top, const Path& bounds, std::size_t& count,
                                   const std::stop_token& stop,
                                   BadFiles bad_files = BadFiles::refuse);

inline Path path_of_entry(const Path& top, const FileEntry& entry) {
  return entry.name.empty() ? top : top / entry.name;
}

/// These three throw an `Error` that names the file.
os::Fd open_to_read(const Path& path);
std::string read_extent(const os::Fd& file, const Path& path, std::int64_t offset,
                        std::int64_t bytes);
void write_extent(const os::Fd& file, const Path& path, std::int64_t offset,
                  std::string_view bytes);

/// Returns the digest of the file. Throws if the file no longer has that stamp.
std::string read_digest(const Path& path, const FileStamp& stamp, const std::stop_token& stop);

/// Returns how many bytes at the start of `part` equal those of `whole` from that offset on.
std::int64_t count_equal_bytes(const Path& part, const Path& whole, std::int64_t offset);

/// Says that an operation on a file has failed, and keeps its `errno`.
class FileError : public Error {
 public:
  FileError(int code, const std::string& message) : Error(message), code_(code) {}

  int code() const { return code_; }

 private:
  int code_;
};
/// Returns the `errno` behind the exception that is being handled, or 0.
int current_error_code();
/// Returns whether the `errno` means a full disk or a full quota.
inline bool means_disk_is_full(int code) { return code == ENOSPC || code == EDQUOT; }

/// Throws a `FileError` with the text `WHAT 'PATH': `, followed by the description of `errno`.
[[noreturn]] void throw_file_error(const std::string& what, const Path& path);
/// Quotes the path. Unlike `in_quotes` it never shortens it, because its end says the most.
std::string quoted_path(const Path& path);

}  // namespace rota::actors
