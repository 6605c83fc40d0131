#include "actors/tree/child_info.hpp"

#include <algorithm>

#include "os/files.hpp"
#include "transport/codec.hpp"

namespace rota::actors {

ChildRow ChildInfo::row() const {
  return {
      .job = job.id,
      .name = job.name,
      .preset = job.preset,
      .request = job.request,
      .run = job.run,
      .nesting = share(Nesting{
          .name = job.name, .has_command = has_command.value_or(false), .elasticity = elasticity}),
      .has_ended = true};
}

std::optional<ChildInfo> ChildInfo::read(const os::Folder& folder) {
  return transport::try_decode<ChildInfo>(os::try_read_file(folder.child_info()).value_or(""));
}

void ChildInfo::write(const os::Folder& folder) const {
  os::write_file(folder.child_info(), transport::encode(*this));
}

std::vector<ChildInfo> children_in(const os::Folder& folder) {
  std::vector<ChildInfo> children;
  std::error_code missing;
  for (const auto& entry : std::filesystem::directory_iterator{folder.children(), missing}) {
    const auto name = entry.path().filename().string();
    if (name.find_first_not_of("0123456789") != std::string::npos) continue;
    auto info = ChildInfo::read(os::Folder{entry});
    if (!info) continue;
    // A crash may have come between the renaming of the folder and the writing of its file.
    if (const JobId named{std::strtoull(name.c_str(), nullptr, 10)}; named != info->job.id)
      info->earlier_jobs.push_back(std::exchange(info->job.id, named));
    children.push_back(std::move(*info));
  }
  std::ranges::sort(children, {}, [](const ChildInfo& child) { return child.job.id; });
  return children;
}

}  // namespace rota::actors
