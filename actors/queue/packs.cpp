#include "actors/queue/packs.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>

#include "core/model/errors.hpp"
#include "os/files.hpp"

namespace rota {
namespace {

constexpr std::int64_t pack_bytes = std::int64_t{1} << 30U;
constexpr std::size_t buffer_bytes = std::size_t{1} << 18U;

}  // namespace

Packs::Packs(Path folder) : folder_(std::move(folder)) {
  std::filesystem::create_directories(folder_);
  for (const auto& entry : std::filesystem::directory_iterator{folder_}) {
    pack_ =
        std::max<std::int64_t>(pack_, std::strtoll(entry.path().filename().c_str(), nullptr, 10));
  }
}

void Packs::go_on_after(const Extent& end) {
  std::error_code missing;
  const auto size = std::filesystem::file_size(path_of(end.pack), missing);
  pack_ = std::max(pack_,
                   end.pack + (missing || size < static_cast<std::uintmax_t>(end.start) ? 1 : 0));
}

Packs::Extent Packs::append(std::string_view bytes) {
  if (file_ && size_ >= pack_bytes) {
    sync();
    file_.close();
    committed_.reset();
    ++pack_;
  }
  if (!file_) {
    file_ = open_file(path_of(pack_), O_RDWR | O_CREAT);
    size_ = lseek(file_.get(), 0, SEEK_END);
    sync_folder(folder_);
  }
  if (!committed_) committed_ = size_;
  const Extent extent{pack_, size_, std::ssize(bytes)};
  size_ += extent.length;
  unwritten_ += bytes;
  unsynced_ = true;
  if (unwritten_.size() >= buffer_bytes) flush();
  return extent;
}

void Packs::flush() {
  if (!write_all(file_.get(), unwritten_))
    throw_system_error("cannot write " + path_of(pack_).string());
  unwritten_.clear();
}

void Packs::sync() {
  if (!std::exchange(unsynced_, false)) return;
  flush();
  if (fdatasync(file_.get()) != 0) throw_system_error("cannot write " + path_of(pack_).string());
}

void Packs::roll_back() {
  if (committed_ && file_) std::ignore = ftruncate(file_.get(), *committed_);
  committed_.reset();
  unwritten_.clear();
  unsynced_ = false;
  file_.close();  // The next append finds its end afresh.
}

void Packs::keep_only(const std::map<std::int64_t, std::vector<Extent>>& used) {
  for (const auto& entry : std::filesystem::directory_iterator{folder_}) {
    const std::int64_t pack = std::strtoll(entry.path().filename().c_str(), nullptr, 10);
    if (entry.path() != path_of(pack)) continue;
    const auto kept = used.find(pack);
    if (kept == used.end()) {
      unlink(entry.path().c_str());
      continue;
    }
    std::int64_t start = 0;
    for (const auto& extent : kept->second) {
      if (extent.start > start) discard({pack, start, extent.start - start});
      start = extent.start + extent.length;
    }
    std::ignore = ftruncate(descriptor_of(pack),
                            std::min<std::int64_t>(start, lseek(descriptor_of(pack), 0, SEEK_END)));
  }
  file_.close();
  older_file_.close();
  older_pack_ = 0;
}

int Packs::descriptor_of(std::int64_t pack) {
  if (pack == pack_ && file_) return file_.get();
  if (pack != older_pack_) {
    older_file_ = open_file(path_of(pack), O_RDWR);
    older_pack_ = pack;
  }
  return older_file_.get();
}

void Packs::read(const Extent& extent, std::string& to) {
  const auto start = to.size();
  const auto length = static_cast<std::size_t>(extent.length);
  to.resize(start + length);
  if (pread(descriptor_of(extent.pack), &to[start], length, extent.start) != extent.length) {
    throw Error("some of the output is missing from " + path_of(extent.pack).string());
  }
}

void Packs::discard(const Extent& extent) {
  // It follows a commit, which must not then seem to have failed.
  const auto file = try_open(path_of(extent.pack), O_WRONLY);
  if (file)
    fallocate(file.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, extent.start, extent.length);
}

std::int64_t Packs::free_bytes() const {
  std::error_code error;
  const auto space = std::filesystem::space(folder_, error);
  return error ? 0 : static_cast<std::int64_t>(space.available);
}

}  // namespace rota
