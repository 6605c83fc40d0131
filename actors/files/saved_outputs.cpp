#include "actors/files/saved_outputs.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include "actors/files/output_owners.hpp"
#include "os/clocks.hpp"
#include "os/files.hpp"
#include "transport/codec.hpp"

namespace rota::actors {
namespace {

struct SavedOutput {
  StagedFile file;
  std::uint64_t inode = 0;
  ROTA_FIELDS(file, inode)
};

std::optional<std::uint64_t> inode_at(const std::string& path) {
  struct stat status {};
  return lstat(path.c_str(), &status) == 0 ? std::optional{status.st_ino} : std::nullopt;
}

/// Another job with the same output may have moved the file aside, to PATH.earlier-N. If it has
/// not, whatever is at the path counts, because the user may have replaced it.
std::string present_path_of(const SavedOutput& output) {
  const auto& path = output.file.path;
  if (inode_at(path) == output.inode) return path;
  for (int number = 1;; ++number) {
    auto earlier = fmt::format("{}.earlier-{}", path, number);
    const auto inode = inode_at(earlier);
    if (!inode) return path;
    if (inode == output.inode) return earlier;
  }
}

}  // namespace

Path SavedOutputs::file_of(std::uint64_t key) const {
  return folder_ / fmt::format("{:016x}", key);
}

void SavedOutputs::remember(std::uint64_t key, const std::vector<StagedFile>& outputs) {
  if (os::awake_time() >= next_cleaning_) {
    next_cleaning_ = os::awake_time() + std::chrono::hours{1};
    remove_older_than(folder_, std::chrono::days{30});
  }
  std::vector<SavedOutput> saved;
  saved.reserve(outputs.size());
  for (const auto& output : outputs) saved.push_back({output, inode_at(output.path).value_or(0)});
  create_directories(folder_);
  os::write_file(file_of(key), transport::encode(saved));
  unlink(mark_of_loss(key).c_str());
}

void SavedOutputs::forget(std::uint64_t key) const {
  if (unlink(file_of(key).c_str()) == 0) unlink(mark_of_loss(key).c_str());
}

std::vector<StagedFile> SavedOutputs::find(std::uint64_t key) const {
  std::vector<StagedFile> outputs;
  const auto bytes = os::try_read_file(file_of(key));
  if (!bytes) {
    if (errno != ENOENT) os::throw_system_error("cannot read " + file_of(key).string());
    return outputs;
  }
  for (auto& saved : transport::decode<std::vector<SavedOutput>>(*bytes)) {
    saved.file.path = present_path_of(saved);
    // The mark lets the next attempt go on without the output, since that may be what the user
    // wants.
    if (os::is_taken(saved.file.path) ||
        os::try_open(mark_of_loss(key), O_WRONLY | O_CREAT | O_EXCL))
      outputs.push_back(std::move(saved.file));
  }
  return outputs;
}

}  // namespace rota::actors
