#include "keeper/memory_group.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "os/files.hpp"

namespace rota::keeper {
namespace {

bool write_number(const Path& file, std::int64_t value) {
  return write_to_cgroup(file, std::to_string(value));
}

bool write_number(const os::Fd& file, std::int64_t value) {
  const auto text = std::to_string(value);
  return pwrite(file.get(), text.data(), text.size(), 0) == std::ssize(text);
}

/// Returns what the file says now. Each file that a group keeps open is a few short lines.
std::string text_of(const os::Fd& file) {
  std::array<char, 512> text{};
  const auto size = pread(file.get(), text.data(), text.size(), 0);
  return {text.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

}  // namespace

Path keepers_group(const Path& parent, pid_t keeper) {
  return parent / ("rota-" + std::to_string(keeper));
}

bool write_to_cgroup(const Path& file, std::string_view text) {
  const auto opened = os::try_open(file, O_WRONLY);
  return opened && os::write_all(opened.get(), text);
}

void remove_control_group(const Path& group) {
  if (rmdir(group.c_str()) == 0) return;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator{group, error}) {
    if (entry.is_directory(error)) remove_control_group(entry);
  }
  rmdir(group.c_str());
}

std::optional<std::int64_t> number_after(const std::string& text, const std::string& key) {
  const auto place = ("\n" + text).find("\n" + key);
  if (place == std::string::npos) return std::nullopt;
  return std::strtoll(text.c_str() + place + key.size(), nullptr, 10);
}

bool MemoryGroup::prepare(const Path& parent, std::int64_t limit_bytes,
                          std::int64_t most_leftover_bytes) {
  // A new group costs more than a short task does, so the last task's group gets the new limit.
  if (!path_.empty()) {
    const auto used = text_of(files_.usage);
    if (!used.empty() && number_after(used, "") <= most_leftover_bytes &&
        (limit_bytes_ == limit_bytes || set_limit(limit_bytes)))
      return true;
  }
  remove();
  const auto group = keepers_group(parent, getpid());
  if (mkdir(group.c_str(), S_IRWXU) != 0) return false;
  path_ = group;
  const bool is_version_2 = access((path_ / "memory.max").c_str(), F_OK) == 0;
  const auto open = [&](const char* in_version_2, const char* in_version_1, int flags) {
    return os::try_open(path_ / (is_version_2 ? in_version_2 : in_version_1), flags);
  };
  files_ = {.members = open("cgroup.procs", "tasks", O_WRONLY),
            .limit = open("memory.max", "memory.limit_in_bytes", O_WRONLY),
            .limit_with_swap = os::try_open(path_ / "memory.memsw.limit_in_bytes", O_WRONLY),
            .usage = open("memory.current", "memory.usage_in_bytes", O_RDONLY),
            .events = open("memory.events", "memory.oom_control", O_RDONLY)};
  if (!files_.members || !set_limit(limit_bytes)) {
    remove();
    return false;
  }
  // A task at its limit must be stopped, and must not swap. Not every kernel has these files.
  write_number(path_ / (is_version_2 ? "memory.swap.max" : "memory.swappiness"), 0);
  return true;
}

bool MemoryGroup::set_limit(std::int64_t bytes) {
  const auto value = bytes > 0 ? bytes : INT64_MAX;
  // In cgroup v1 the limit that includes swap may never be below the other. So it is set first if
  // the limit rises, and last if the limit falls.
  const auto set_limit_with_swap = [&] {
    return !files_.limit_with_swap || write_number(files_.limit_with_swap, value);
  };
  const bool has_limited_swap = set_limit_with_swap();
  if (!write_number(files_.limit, value)) return false;
  if (!has_limited_swap) set_limit_with_swap();
  limit_bytes_ = bytes;
  return true;
}

void MemoryGroup::remove() {
  files_ = {};
  if (!path_.empty()) remove_control_group(path_);
  path_.clear();
}

std::int64_t MemoryGroup::kills() const {
  return number_after(text_of(files_.events), "oom_kill ").value_or(0);
}

}  // namespace rota::keeper
