#include "client/log_files.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/log_text.hpp"

namespace rota::client {
namespace {

/// Returns the offset at which the file's tail begins.
std::int64_t start_of_tail(const os::Fd& file, std::int64_t size, const ReadOutput::Tail& tail) {
  const auto most =
      static_cast<std::int64_t>(std::min(tail.most_bytes, static_cast<std::uint64_t>(size)));
  for (std::int64_t window = 4096;; window *= 4) {
    const auto start = size - std::min(window, most);
    std::string text(static_cast<std::size_t>(size - start), '\0');
    if (pread(file.get(), text.data(), text.size(), start) != std::ssize(text)) return 0;
    const auto kept = std::ssize(last_lines(text, tail.lines));
    if (kept < std::ssize(text) || window >= most) return size - kept;
  }
}

}  // namespace

void LogFiles::read_rest(File& file, const Receive& receive) {
  lseek(file.descriptor.get(), file.offset, SEEK_SET);
  for (std::string bytes; os::read_some(file.descriptor.get(), bytes, SIZE_MAX) > 0;
       bytes.clear()) {
    file.offset += std::ssize(bytes);
    receive(bytes);
  }
}

bool LogFiles::read(const std::string& path, std::optional<ReadOutput::Tail> tail,
                    const Receive& receive) {
  std::error_code absent;
  auto present =
      std::filesystem::is_regular_file(path, absent) ? os::try_open(path, O_RDONLY) : os::Fd{};
  struct stat status {};
  const bool is_there = present && fstat(present.get(), &status) == 0;
  auto& file = files_[path];
  const bool is_another = !is_there || status.st_ino != file.inode;
  if (is_another && file.descriptor) read_rest(file, receive);
  if (!is_there) return file.inode != 0;
  if (is_another || status.st_size < file.offset)
    file.offset = tail && file.inode == 0 ? start_of_tail(present, status.st_size, *tail) : 0;
  file.inode = status.st_ino;
  file.descriptor = std::move(present);
  read_rest(file, receive);
  return true;
}

}  // namespace rota::client
