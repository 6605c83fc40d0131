#include "keeper/memory_watch.hpp"

#include <unistd.h>

#include <algorithm>

#include "os/files.hpp"

namespace rota::keeper {
namespace {

using namespace std::chrono_literals;

constexpr Duration first_interval = 25ms;
constexpr Duration interval_with_limit = 100ms;
constexpr Duration interval_without_limit = 2s;
/// A group is made anew if earlier tasks have left more than this share of the limit charged to it.
constexpr std::int64_t leftover_divisor = 16;

std::string process_file(pid_t process, const char* name) {
  return os::try_read_file("/proc/" + std::to_string(process) + "/" + name).value_or("");
}

/// Returns the sum of two fields, which are in kB, from the text of one of a process's files.
std::optional<std::int64_t> bytes_in(const std::string& text, const char* first,
                                     const char* second) {
  const auto one = number_after(text, first);
  return one ? std::optional{(*one + number_after(text, second).value_or(0)) * 1024} : std::nullopt;
}

std::int64_t own_resident_bytes(const std::string& status) {
  return bytes_in(status, "RssAnon:", "RssShmem:").value_or(0);
}

}  // namespace

std::int64_t own_resident_bytes_of(pid_t process) {
  return own_resident_bytes(process_file(process, "status"));
}

void MemoryWatch::begin_call(std::int64_t limit_bytes) {
  if (limit_bytes != limit_bytes_ || lower_limit_bytes_) apply_limit(limit_bytes);
  peak_ = {};
  interval_ = first_interval;
}

void MemoryWatch::begin(const Spawn& spawn) {
  limit_bytes_ = spawn.mem_limit_bytes;
  lower_limit_bytes_.reset();
  peak_ = {};
  interval_ = first_interval;
  uses_group_ = was_refused_ = false;
  if (limit_bytes_ > 0 && !spawn.cgroup.empty()) use_group(spawn.cgroup);
}

void MemoryWatch::use_group(const Path& parent) {
  uses_group_ = group_.prepare(parent, limit_bytes_, limit_bytes_ / leftover_divisor);
  if (uses_group_) {
    kills_before_ = group_.kills();
  } else {
    warn_of_polling("cannot make a control group in " + parent.string());
  }
}

void MemoryWatch::on_join_refused(int error) {
  // In cgroup v2, nothing can join a group that an earlier task has divided among its own tasks.
  const auto group = group_.path();
  group_.remove();
  uses_group_ = false;
  if (!std::exchange(was_refused_, true)) {
    use_group(group.parent_path());
    return;
  }
  errno = error;
  warn_of_polling("cannot move a task into " + group.string());
}

void MemoryWatch::warn_of_polling(const std::string& problem) {
  if (std::exchange(has_warned_, true)) return;
  os::write_all(STDERR_FILENO, "rota-keeper: " + problem + " (" + os::system_error_text() +
                                   "); enforcing --mem by polling\n");
}

void MemoryWatch::change_limit(std::int64_t bytes) {
  lower_limit_bytes_.reset();
  if (bytes > 0 && (limit_bytes_ == 0 || bytes < limit_bytes_)) {
    lower_limit_bytes_ = bytes;
  } else {
    apply_limit(bytes);
  }
}

void MemoryWatch::apply_limit(std::int64_t bytes) {
  lower_limit_bytes_.reset();
  limit_bytes_ = bytes;
  if (uses_group_) group_.set_limit(limit_bytes_);
}

bool MemoryWatch::was_stopped_by_the_kernel() const {
  return uses_group_ && group_.kills() > kills_before_;
}

bool MemoryWatch::sample(const std::vector<pid_t>& processes) {
  interval_ =
      std::min(2 * interval_, limit_bytes_ > 0 ? interval_with_limit : interval_without_limit);
  std::int64_t bytes = 0;
  std::int64_t file_bytes = 0;
  for (const pid_t process : processes) {
    const auto status = process_file(process, "status");
    bytes += own_resident_bytes(status);
    file_bytes = std::max(file_bytes, number_after(status, "RssFile:").value_or(0) * 1024);
  }
  // Forked processes share pages, which that sum counts once for each process. Their true shares
  // cost far more to read, so they are read only when the sum would matter.
  if (processes.size() > 1 &&
      (bytes > peak_.sampled_bytes() || (limit_bytes_ > 0 && bytes > limit_bytes_))) {
    bytes = 0;
    for (const pid_t process : processes) {
      const auto share = bytes_in(process_file(process, "smaps_rollup"), "Pss_Anon:", "Pss_Shmem:");
      bytes += share ? *share : own_resident_bytes_of(process);
    }
  }
  peak_.add_sample(bytes, file_bytes);
  present_bytes_ = bytes;
  if (lower_limit_bytes_ && bytes <= *lower_limit_bytes_) apply_limit(*lower_limit_bytes_);
  return (limit_bytes_ > 0 && bytes > limit_bytes_) || was_stopped_by_the_kernel();
}

}  // namespace rota::keeper
