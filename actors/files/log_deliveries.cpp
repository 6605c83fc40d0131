#include "actors/files/log_deliveries.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <sstream>

#include "actors/files/output_owners.hpp"
#include "os/files.hpp"
#include "os/log_file.hpp"
#include "os/log_marks.hpp"

namespace rota::actors {
namespace {

namespace fs = std::filesystem;

/// A worker that is killed never releases its receipts, so they are removed at this age.
constexpr Duration receipt_lifetime = std::chrono::days{30};

/// Appends the partial file from that offset on. If that fails, it takes back what it has written.
void append_partial(const Path& partial, std::int64_t offset, const os::Fd& log, const Path& path) {
  const auto from = open_to_read(partial);
  const auto bytes = FileStamp::of(from).bytes;
  const auto start = FileStamp::of(log).bytes;
  const auto skipped = offset;
  try {
    for (; offset < bytes; offset += most_bytes_at_once) {
      const auto piece =
          read_extent(from, partial, offset, std::min(most_bytes_at_once, bytes - offset));
      if (!os::write_all(log.get(), piece)) throw_file_error("cannot write", path);
    }
    if (fdatasync(log.get()) != 0) throw_file_error("cannot write", path);
  } catch (const Error&) {
    // The log is not cut back if a task that writes to it directly has added to it meanwhile.
    const auto added = FileStamp::of(log).bytes - start;
    if (skipped == 0 && count_equal_bytes(partial, path, start) == added)
      std::ignore = ftruncate(log.get(), start);
    throw;
  }
}

/// Appends whatever is missing of the receipt's log. Returns whether the log is then whole.
bool complete_log(const Path& receipt) {
  try {
    std::istringstream text{fs::read_symlink(receipt).string()};
    std::int64_t start = 0;
    std::string partial_name;
    std::string path;
    text >> start >> partial_name;
    std::getline(text.ignore(), path, '\0');
    const auto partial = Path{path}.parent_path() / partial_name;
    if (!os::is_taken(partial)) return true;
    append_partial(partial, count_equal_bytes(partial, path, start),
                   os::open_file(path, O_WRONLY | O_APPEND), path);
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

}  // namespace

void LogDeliveries::deliver(std::uint64_t id, const Path& partial, const OutputFile& log) const {
  const auto receipt = receipt_of(id);
  if (os::is_taken(receipt)) return;
  const bool is_new = !os::is_taken(log.path);
  const auto file = os::open_log(log);
  struct stat status {};
  if (!file || fstat(file.get(), &status) != 0) throw_file_error("cannot write", log.path);
  std::error_code error;
  // The partial file has the mode that the job's umask gives.
  if (is_new) fs::permissions(log.path, fs::status(partial).permissions(), error);
  // On a full disk the receipt cannot be made, which risks only that the log is added twice.
  fs::create_directories(folder_, error);
  fs::create_symlink(fmt::format("{} {} {}", status.st_size, partial.filename().string(), log.path),
                     receipt, error);
  try {
    const bool is_all_of_the_file = status.st_size == 0 && status.st_nlink == 1 &&
                                    log.writer.group != 0 &&
                                    log.sharing == OutputFile::Sharing::nobody;
    if (is_all_of_the_file) {
      os::copy_log_marks(file, partial);
      if (rename(partial.c_str(), log.path.c_str()) != 0)
        throw_file_error("cannot write", log.path);
    } else {
      append_partial(partial, 0, file, log.path);
    }
  } catch (...) {
    forget(id);
    throw;
  }
}

void LogDeliveries::forget(std::uint64_t id) const { unlink(receipt_of(id).c_str()); }

void LogDeliveries::recover() const {
  remove_older_than(folder_, receipt_lifetime);
  std::error_code error;
  for (const auto& receipt : fs::directory_iterator{folder_, error}) {
    if (!complete_log(receipt.path())) unlink(receipt.path().c_str());
  }
}

Path LogDeliveries::receipt_of(std::uint64_t id) const {
  return folder_ / fmt::format("{:016x}", id);
}

}  // namespace rota::actors
