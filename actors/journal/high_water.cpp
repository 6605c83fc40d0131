#include "actors/journal/high_water.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <sstream>

#include "actors/journal/checksum.hpp"
#include "core/model/text.hpp"
#include "os/files.hpp"

namespace rota::actors {

std::optional<std::string> describe_loss(const HighWater& found, const HighWater& acknowledged) {
  if (found.epoch == 0 && acknowledged.epoch > 0) return "it is empty or missing";
  if (found.next_job < acknowledged.next_job) {
    return fmt::format("it has lost the jobs from {} to {}", raw(found.next_job),
                       raw(acknowledged.next_job) - 1);
  }
  if (found.epoch < acknowledged.epoch) return "it is older than the folder's last start";
  if (found.commits >= acknowledged.commits) return std::nullopt;
  return fmt::format(
      "it has lost its last {}, so tasks that have ended may run again",
      counted(static_cast<std::int64_t>(acknowledged.commits - found.commits), "commit"));
}

HighWater HighWaterFile::read() const {
  const auto bytes = os::try_read_file(path_).value_or("");
  std::istringstream numbers{checked_content(bytes).value_or("")};
  HighWater reached;
  std::uint64_t next_job = 0;
  numbers >> next_job >> reached.commits >> reached.epoch;
  reached.next_job = std::max(reached.next_job, JobId{next_job});
  return reached;
}

void HighWaterFile::write(const HighWater& reached) {
  if (!file_) file_ = os::try_open(path_, O_WRONLY | O_CREAT);
  // The text has a fixed length, so rewriting it needs no room on a full disk.
  const auto text = with_checksum(fmt::format("{:020}\n{:020}\n{:020}\n", raw(reached.next_job),
                                              reached.commits, reached.epoch));
  std::ignore = pwrite(file_.get(), text.data(), text.size(), 0);
}

}  // namespace rota::actors
