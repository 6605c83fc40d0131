#include "keeper/result_folder.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "os/files.hpp"
#include "os/system.hpp"

namespace rota::keeper {
namespace {

/// The name includes the host, because other machines may not see a lock on a network file system.
std::string result_folder_prefix() { return "rota-results-" + os::host_name() + "+"; }

ResultFile read_result_file(const os::Fd& file) {
  struct stat status {};
  if (!file || fstat(file.get(), &status) != 0)
    return {.problem = "cannot be read: " + os::system_error_text()};
  if (!S_ISREG(status.st_mode)) return {.problem = "is not a plain file"};
  ResultFile result;
  auto& bytes = result.bytes;
  ssize_t count = 1;
  while (count > 0 && bytes.size() <= ResultFile::most_bytes)
    count = os::read_some(file.get(), bytes, ResultFile::most_bytes + 1 - bytes.size());
  if (count < 0) return {.problem = "cannot be read: " + os::system_error_text()};
  if (bytes.size() <= ResultFile::most_bytes) return result;
  return {.problem = "has " + std::to_string(status.st_size) +
                     " bytes, which is over the bound of " + size_text(ResultFile::most_bytes)};
}

}  // namespace

void ResultFolder::remove_abandoned(const Path& workdir) {
  os::HeldFolder::remove_abandoned(workdir, result_folder_prefix(), os::remove_tree);
}

void ResultFolder::make_folder() {
  folder_.reset();
  std::error_code ignored;
  create_directories(workdir_, ignored);
  folder_path_ = workdir_ / (result_folder_prefix() + "XXXXXX");
  try {
    if (mkdtemp(folder_path_.data()) != nullptr) folder_.emplace(folder_path_, os::remove_tree);
  } catch (const Error&) {
    rmdir(folder_path_.c_str());  // The disk has no room for the folder's lock.
  }
}

const std::string& ResultFolder::next_path() {
  // Something may have cleaned the folder away while the keeper was idle.
  if (!folder_ || access(folder_path_.c_str(), W_OK) != 0) make_folder();
  path_ = folder_path_ + "/" + std::to_string(++paths_given_) + ".json";
  return path_;
}

Shared<ResultFile> ResultFolder::take() {
  if (!folder_) return nullptr;
  const os::Fd file{open(path_.c_str(), O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)};
  if (!file && errno == ENOENT) return nullptr;
  auto result = read_result_file(file);
  if (unlink(path_.c_str()) != 0) os::remove_tree(path_);
  return share(std::move(result));
}

}  // namespace rota::keeper
