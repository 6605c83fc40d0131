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

/// For the receipts of workers that were killed.
constexpr Duration receipt_lifetime = std::chrono::days{30};

/// Appends the draft from that offset on. If that fails, it takes back what it has written.
void append_draft(const Path& draft, std::int64_t offset, const os::Fd& log, const Path& path) {
  const auto from = open_to_read(draft);
  const auto bytes = Stamp::of(from).bytes;
  const auto start = Stamp::of(log).bytes;
  const auto skipped = offset;
  try {
    for (; offset < bytes; offset += most_bytes_at_once) {
      const auto piece =
          read_extent(from, draft, offset, std::min(most_bytes_at_once, bytes - offset));
      if (!os::write_all(log.get(), piece)) throw_file_error("cannot write", path);
    }
    if (fdatasync(log.get()) != 0) throw_file_error("cannot write", path);
  } catch (const Error&) {
    // Not if a task that writes the file directly has added to it meanwhile.
    const auto added = Stamp::of(log).bytes - start;
    if (skipped == 0 && count_equal_bytes(draft, path, start) == added)
      std::ignore = ftruncate(log.get(), start);
    throw;
  }
}

/// Returns whether the log is whole.
bool complete_log(const Path& receipt) {
  try {
    std::istringstream text{fs::read_symlink(receipt).string()};
    std::int64_t start = 0;
    std::string draft_name;
    std::string path;
    text >> start >> draft_name;
    std::getline(text.ignore(), path, '\0');
    const auto draft = Path{path}.parent_path() / draft_name;
    if (!os::is_taken(draft)) return true;
    append_draft(draft, count_equal_bytes(draft, path, start),
                 os::open_file(path, O_WRONLY | O_APPEND), path);
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

}  // namespace

void LogDeliveries::deliver(std::uint64_t id, const Path& draft, const OutputFile& log) const {
  const auto receipt = receipt_of(id);
  if (os::is_taken(receipt)) return;
  const bool is_new = !os::is_taken(log.path);
  const auto file = os::open_log(log);
  struct stat facts {};
  if (!file || fstat(file.get(), &facts) != 0) throw_file_error("cannot write", log.path);
  std::error_code error;
  // The draft has the mode that the job's umask gives.
  if (is_new) fs::permissions(log.path, fs::status(draft).permissions(), error);
  // On a full disk there is no receipt, which risks only a repeat.
  fs::create_directories(folder_, error);
  fs::create_symlink(fmt::format("{} {} {}", facts.st_size, draft.filename().string(), log.path),
                     receipt, error);
  try {
    const bool is_all_of_the_file = facts.st_size == 0 && facts.st_nlink == 1 &&
                                    log.writer.group != 0 &&
                                    log.sharing == OutputFile::Sharing::nobody;
    if (!is_all_of_the_file) return append_draft(draft, 0, file, log.path);
    os::copy_log_marks(file, draft);
    if (rename(draft.c_str(), log.path.c_str()) != 0) throw_file_error("cannot write", log.path);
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
