#include "actors/journal/packs.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "actors/journal/checksum.hpp"
#include "actors/journal/database.hpp"
#include "os/files.hpp"

namespace rota::actors {
namespace {

constexpr std::int64_t pack_bytes = std::int64_t{1} << 30U;
constexpr std::size_t buffer_bytes = std::size_t{1} << 18U;

}  // namespace

Packs::Packs(Path folder) : folder_(std::move(folder)) {
  std::error_code missing;
  for (const auto& entry : std::filesystem::directory_iterator{folder_, missing}) {
    pack_ =
        std::max<std::int64_t>(pack_, std::strtoll(entry.path().filename().c_str(), nullptr, 10));
  }
}

void Packs::continue_after(const Extent& end) {
  std::error_code missing;
  const auto size = std::filesystem::file_size(path_of(end.pack), missing);
  const bool is_cut_short = missing || size < static_cast<std::uintmax_t>(end.start);
  pack_ = std::max(pack_, is_cut_short ? end.pack + 1 : end.pack);
}

void Packs::begin_new_pack() {
  file_.close();
  std::filesystem::create_directories(folder_);
  os::open_file(path_of(++pack_), O_WRONLY | O_CREAT);
}

Packs::Extent Packs::append(std::string_view bytes) {
  if (file_ && size_ >= pack_bytes) {
    sync();
    file_.close();
    committed_size_.reset();
    ++pack_;
  }
  if (!file_) {
    file_ = os::open_file(path_of(pack_), O_RDWR | O_CREAT);
    size_ = lseek(file_.get(), 0, SEEK_END);
    os::sync_folder(folder_);
  }
  if (!committed_size_) committed_size_ = size_;
  const Extent extent{pack_, size_, std::ssize(bytes)};
  size_ += extent.length;
  unwritten_ += bytes;
  unsynced_ = true;
  if (unwritten_.size() >= buffer_bytes) flush();
  return extent;
}

void Packs::flush() {
  if (!os::write_all(file_.get(), unwritten_))
    os::throw_system_error("cannot write " + path_of(pack_).string());
  unwritten_.clear();
}

void Packs::sync() {
  if (!std::exchange(unsynced_, false)) return;
  flush();
  if (fdatasync(file_.get()) != 0)
    os::throw_system_error("cannot write " + path_of(pack_).string());
}

void Packs::roll_back() {
  if (committed_size_ && file_) std::ignore = ftruncate(file_.get(), *committed_size_);
  committed_size_.reset();
  unwritten_.clear();
  unsynced_ = false;
  file_.close();  // The next append finds its end afresh.
}

std::map<std::int64_t, std::int64_t> Packs::sizes() const {
  std::map<std::int64_t, std::int64_t> sizes;
  for (const auto& entry : std::filesystem::directory_iterator{folder_}) {
    const std::int64_t pack = std::strtoll(entry.path().filename().c_str(), nullptr, 10);
    if (entry.path() == path_of(pack)) sizes.emplace(pack, size_of(pack));
  }
  return sizes;
}

std::int64_t Packs::size_of(std::int64_t pack) const {
  std::error_code missing;
  const auto size = std::filesystem::file_size(path_of(pack), missing);
  return missing ? 0 : static_cast<std::int64_t>(size);
}

int Packs::descriptor_of(std::int64_t pack) {
  if (pack == pack_ && file_) return file_.get();
  if (pack != older_pack_) {
    older_file_ = os::open_file(path_of(pack), O_RDONLY);
    older_pack_ = pack;
  }
  return older_file_.get();
}

void Packs::read(const Extent& extent, std::optional<std::int32_t> checksum, std::string& to) {
  const auto fail = [&](const char* how) {
    throw Damage("some of the output is " + (how + path_of(extent.pack).string()) +
                 ": `rota salvage NEW-DIR` copies what can be read into a new folder");
  };
  const bool is_open = extent.pack == older_pack_ || (extent.pack == pack_ && file_);
  if (!is_open && !exists(path_of(extent.pack))) fail("missing from ");
  const auto start = to.size();
  const auto length = static_cast<std::size_t>(extent.length);
  to.resize(start + length);
  if (pread(descriptor_of(extent.pack), &to[start], length, extent.start) != extent.length)
    fail("missing from ");
  if (checksum && checksum_of(std::string_view{to}.substr(start)) != *checksum) fail("damaged in ");
}

bool Packs::discard(const Extent& extent) {
  // This throws nothing, because it follows a commit, which must not then seem to have failed.
  const auto file = os::try_open(path_of(extent.pack), O_WRONLY);
  if (!file || fallocate(file.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, extent.start,
                         extent.length) == 0)
    return true;
  return errno != EOPNOTSUPP && errno != ENOSYS;
}

Packs::Extent Packs::copy_within(const Extent& extent, std::int64_t start) {
  std::string bytes;
  read(extent, std::nullopt, bytes);
  if (pwrite(os::open_file(path_of(extent.pack), O_WRONLY).get(), bytes.data(), bytes.size(),
             start) != extent.length)
    os::throw_system_error("cannot write " + path_of(extent.pack).string());
  return {extent.pack, start, extent.length};
}

Packs::Extent Packs::copy_out(const Extent& extent) {
  if (extent.pack == pack_) begin_new_pack();
  std::string bytes;
  read(extent, std::nullopt, bytes);
  return append(bytes);
}

void Packs::sync_pack(std::int64_t pack) {
  if (fdatasync(os::open_file(path_of(pack), O_WRONLY).get()) != 0)
    os::throw_system_error("cannot write " + path_of(pack).string());
}

void Packs::cut(std::int64_t pack, std::int64_t size) {
  if (pack == pack_) file_.close();  // The next append finds its end afresh.
  older_file_.close();
  older_pack_ = 0;
  if (size == 0) {
    std::filesystem::remove(path_of(pack));
  } else {
    std::filesystem::resize_file(path_of(pack), static_cast<std::uintmax_t>(size));
  }
}

std::int64_t Packs::free_bytes() const {
  std::error_code error;
  const auto space = std::filesystem::space(folder_, error);
  return error ? 0 : static_cast<std::int64_t>(space.available);
}

}  // namespace rota::actors
