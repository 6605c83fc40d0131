#include "actors/files/output_owners.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <cstring>

#include "core/model/staging.hpp"
#include "os/files.hpp"

namespace rota::actors {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t most_loaded_groups = 8;
constexpr Duration claims_lifetime = std::chrono::days{30};
constexpr Duration claims_cleaning_interval = std::chrono::hours{1};

}  // namespace

void remove_older_than(const Path& folder, Duration age) {
  const auto now = os::wall_now().time_since_epoch();
  std::error_code error;
  for (const auto& entry : fs::directory_iterator{folder, error}) {
    struct stat status {};
    if (lstat(entry.path().c_str(), &status) == 0 &&
        now - std::chrono::seconds{status.st_mtime} > age)
      unlink(entry.path().c_str());
  }
}

bool OutputOwners::is_owned_by_another_task(const Path& target, const FileWriter& writer) {
  if (writer.group == 0 || !os::is_taken(target)) return false;
  const auto& owners = load(writer.group).task_by_path;
  const auto found = owners.find(key_of_input(target.native()));
  return found != owners.end() && found->second != writer.task_key();
}

void OutputOwners::claim(const std::vector<Path>& targets, const FileWriter& writer) {
  if (writer.group == 0 || targets.empty()) return;
  if (!last_cleaned_ || os::awake_time() - *last_cleaned_ > claims_cleaning_interval) {
    last_cleaned_ = os::awake_time();
    remove_older_than(folder_, claims_lifetime);
  }
  const auto group = std::ranges::find(loaded_, writer.group, &Group::id);
  std::vector<Claim> claims;
  for (const auto& target : targets) {
    const auto& claim = claims.emplace_back(key_of_input(target.native()), writer.task_key());
    if (group != loaded_.end()) group->task_by_path[claim.path_key] = claim.task_key;
  }
  std::error_code ignored;
  fs::create_directories(folder_, ignored);
  const auto path = file_of(writer.group);
  const auto file = os::try_open(path, O_WRONLY | O_CREAT);
  if (!file) throw_file_error("cannot write", path);
  // A full disk may have cut the last claim short.
  const auto bytes = FileStamp::of(file).bytes;
  write_extent(file, path, bytes - bytes % std::int64_t{sizeof(Claim)},
               {reinterpret_cast<const char*>(claims.data()), claims.size() * sizeof(Claim)});
}

Path OutputOwners::file_of(std::uint64_t group) const {
  return folder_ / fmt::format("{:016x}", group);
}

const OutputOwners::Group& OutputOwners::load(std::uint64_t group) {
  if (const auto found = std::ranges::find(loaded_, group, &Group::id); found != loaded_.end()) {
    loaded_.splice(loaded_.begin(), loaded_, found);
    return loaded_.front();
  }
  const auto content = os::try_read_file(file_of(group));
  if (!content && errno != ENOENT) throw_file_error("cannot read", file_of(group));
  if (loaded_.size() == most_loaded_groups) loaded_.pop_back();
  auto& owners = loaded_.emplace_front(group).task_by_path;
  for (std::size_t offset = 0; content && offset + sizeof(Claim) <= content->size();
       offset += sizeof(Claim)) {
    Claim claim;
    std::memcpy(&claim, content->data() + offset, sizeof(Claim));
    owners[claim.path_key] = claim.task_key;
  }
  return loaded_.front();
}

}  // namespace rota::actors
