#include "actors/files/contents.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "core/model/text.hpp"
#include "core/worker/disk_budget.hpp"
#include "os/files.hpp"
#include "os/log_file.hpp"

namespace rota::actors {
namespace {

namespace fs = std::filesystem;

class FileLister {
 public:
  FileLister(const Path& top, const Path& bounds, std::size_t& count, const std::stop_token& stop,
             BadFiles bad_files)
      : top_(top), bounds_(bounds), count_(count), stop_(stop), bad_files_(bad_files) {}

  std::vector<ListedFile> list() {
    add("");
    return std::move(files_);
  }

 private:
  [[noreturn]] void refuse(const Path& path, const std::string& why) const {
    const auto shown = bounds_.empty() ? path : path.lexically_relative(bounds_);
    throw TransferError{
        TransferFailure::Kind::lasting,
        fmt::format("the {} {} {}", bounds_.empty() ? "input" : "output", quoted_path(shown), why)};
  }

  void check_bounds(const Path& path) const {
    std::error_code error;
    const auto real = fs::weakly_canonical(path, error);
    if (!error && std::ranges::mismatch(bounds_, real).in1 != bounds_.end())
      refuse(path, "leaves the sandbox by a link");
  }

  struct stat status_of(const Path& path, bool is_top) const {
    struct stat status {};
    const bool exists = lstat(path.c_str(), &status) == 0;
    const bool is_link = exists && S_ISLNK(status.st_mode);
    if (!bounds_.empty() && (is_link || is_top)) check_bounds(path);
    if ((!exists || is_link) && stat(path.c_str(), &status) != 0) {
      if (errno != ENOENT) refuse(path, "cannot be read: " + os::system_error_text());
      refuse(path, is_link ? "is a link to nothing" : "is missing");
    }
    if (!S_ISDIR(status.st_mode) && !S_ISREG(status.st_mode))
      refuse(path, "is neither a file nor a folder");
    if (access(path.c_str(), R_OK) != 0) refuse(path, "cannot be read: " + os::system_error_text());
    return status;
  }

  /// Returns whether a file in an input was left by a failed attempt, and lies beside the result of
  /// a later one. It must not pass for a second result.
  bool is_superseded(const Path& path) const {
    const auto result = bounds_.empty() ? os::final_path_of(path) : Path{};
    return !result.empty() && os::is_taken(result);
  }

  void add(const std::string& name) {
    throw_if_stopped(stop_);
    const auto path = name.empty() ? top_ : top_ / name;
    const auto status = status_of(path, name.empty());
    if (++count_ > worker::most_staged_files)
      refuse(top_, fmt::format("brings the task to over {} files: pack them into an archive",
                               worker::most_staged_files));
    const std::pair self{status.st_dev, status.st_ino};
    if (std::ranges::count(ancestors_, self) > 0)
      refuse(path, "is a link to a folder that holds it");
    const bool is_folder = S_ISDIR(status.st_mode);
    files_.push_back({.entry = {.name = name,
                                .is_folder = is_folder,
                                .mode = status.st_mode & ACCESSPERMS,
                                .bytes = is_folder ? 0 : status.st_size},
                      .stamp = FileStamp::of(status)});
    if (!is_folder) return;
    ancestors_.push_back(self);
    std::vector<std::string> children;
    for (const auto& child : fs::directory_iterator{path})
      children.push_back(child.path().filename());
    for (const auto& child : children) {
      try {
        if (!child.starts_with(partial_name_prefix) && !is_superseded(path / child))
          add(Path{name} / child);
      } catch (const TransferError&) {
        if (bad_files_ == BadFiles::refuse) throw;
      }
    }
    ancestors_.pop_back();
  }

  const Path& top_;
  const Path& bounds_;
  std::size_t& count_;
  const std::stop_token& stop_;
  BadFiles bad_files_;
  std::vector<std::pair<dev_t, ino_t>> ancestors_;
  std::vector<ListedFile> files_;
};

}  // namespace

std::string read_digest(const Path& path, const FileStamp& stamp, const std::stop_token& stop) {
  const auto file = open_to_read(path);
  Digester digester;
  for (std::int64_t offset = 0; offset < stamp.bytes; offset += most_bytes_at_once) {
    throw_if_stopped(stop);
    digester.add(
        read_extent(file, path, offset, std::min(most_bytes_at_once, stamp.bytes - offset)));
  }
  if (FileStamp::of(file) != stamp)
    throw Error(quoted_path(path) + " has changed while it was being read");
  return digester.finish();
}

FileStamp FileStamp::of(const struct stat& status) {
  const auto in_ns = [](const timespec& time) {
    return time.tv_sec * 1'000'000'000 + time.tv_nsec;
  };
  return {.device = status.st_dev,
          .inode = status.st_ino,
          .bytes = status.st_size,
          .modified_ns = in_ns(status.st_mtim),
          .changed_ns = in_ns(status.st_ctim)};
}

FileStamp FileStamp::of(const os::Fd& file) {
  struct stat status {};
  return fstat(file.get(), &status) == 0 ? of(status) : FileStamp{};
}

std::vector<ListedFile> list_files(const Path& top, const Path& bounds, std::size_t& count,
                                   const std::stop_token& stop, BadFiles bad_files) {
  return FileLister{top, bounds, count, stop, bad_files}.list();
}

os::Fd open_to_read(const Path& path) {
  // The path may have become a FIFO since it was listed, and opening that must not block.
  auto file = os::try_open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
  if (!file) throw_file_error("cannot read", path);
  return file;
}

std::string read_extent(const os::Fd& file, const Path& path, std::int64_t offset,
                        std::int64_t bytes) {
  std::string piece(static_cast<std::size_t>(bytes), 0);
  for (std::int64_t done = 0; done < bytes;) {
    const auto count = pread(file.get(), piece.data() + done,
                             static_cast<std::size_t>(bytes - done), offset + done);
    if (count < 0) throw_file_error("cannot read", path);
    if (count == 0) throw Error(quoted_path(path) + " has changed while it was being sent");
    done += count;
  }
  return piece;
}

void write_extent(const os::Fd& file, const Path& path, std::int64_t offset,
                  std::string_view bytes) {
  if (lseek(file.get(), offset, SEEK_SET) < 0 || !os::write_all(file.get(), bytes))
    throw_file_error("cannot write", path);
}

std::int64_t count_equal_bytes(const Path& part, const Path& whole, std::int64_t offset) {
  const auto part_file = open_to_read(part);
  const auto whole_file = open_to_read(whole);
  const auto most =
      std::min(FileStamp::of(part_file).bytes, FileStamp::of(whole_file).bytes - offset);
  std::int64_t equal = 0;
  while (equal < most) {
    const auto bytes = std::min(most - equal, most_bytes_at_once);
    const auto one = read_extent(part_file, part, equal, bytes);
    const auto other = read_extent(whole_file, whole, offset + equal, bytes);
    const auto same = std::ranges::mismatch(one, other).in1 - one.begin();
    equal += same;
    if (same < bytes) break;
  }
  return equal;
}

int current_error_code() {
  try {
    throw;
  } catch (const FileError& error) {
    return error.code();
  } catch (const fs::filesystem_error& error) {
    return error.code().value();
  } catch (...) {
    return 0;
  }
}

void throw_file_error(const std::string& what, const Path& path) {
  const int code = errno;
  const auto why = os::system_error_text();
  throw FileError(code, fmt::format("{} {}: {}", what, quoted_path(path), why));
}

std::string quoted_path(const Path& path) { return "'" + printable(path.string()) + "'"; }

}  // namespace rota::actors
