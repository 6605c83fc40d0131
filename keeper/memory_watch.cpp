#include "keeper/memory_watch.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "os/files.hpp"

namespace rota::keeper {
namespace {

using namespace std::chrono_literals;

constexpr Duration first_interval = 25ms;
constexpr Duration interval_with_limit = 100ms;
constexpr Duration interval_without_limit = 2s;
/// A child's own keepers get that long to stop the task that has taken it over its limit.
constexpr int looks_for_a_child = 5;
/// Meanwhile the kernel allows a child this much more. A task that has all of its memory then meets
/// its own limit first; at the child's, the kernel may go on to kill the child's own processes.
constexpr std::int64_t slack_for_a_child_bytes = std::int64_t{32} << 20U;
/// A group is made anew if earlier tasks have left more than this share of the limit charged to it.
constexpr std::int64_t leftover_divisor = 16;

/// The number after `key`, which begins a line.
std::optional<std::int64_t> number_after(const std::string& text, const std::string& key) {
  const auto place = ("\n" + text).find("\n" + key);
  if (place == std::string::npos) return std::nullopt;
  return std::strtoll(text.c_str() + place + key.size(), nullptr, 10);
}

std::string process_file(pid_t process, const char* name) {
  return os::try_read_file("/proc/" + std::to_string(process) + "/" + name).value_or("");
}

/// The sum of two fields, in kB, of one of a process's files.
std::optional<std::int64_t> bytes_in(const std::string& text, const char* first,
                                     const char* second) {
  const auto one = number_after(text, first);
  return one ? std::optional{(*one + number_after(text, second).value_or(0)) * 1024} : std::nullopt;
}

std::int64_t own_resident_bytes(const std::string& status) {
  return bytes_in(status, "RssAnon:", "RssShmem:").value_or(0);
}

bool set(const Path& file, std::int64_t value) {
  return write_to_cgroup(file, std::to_string(value));
}

}  // namespace

bool write_to_cgroup(const Path& file, std::string_view text) {
  const auto opened = os::try_open(file, O_WRONLY);
  return opened && os::write_all(opened.get(), text);
}

Path keepers_group(const Path& parent, pid_t keeper) {
  return parent / ("rota-" + std::to_string(keeper));
}

void remove_control_group(const Path& group) {
  if (rmdir(group.c_str()) == 0) return;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator{group, error}) {
    if (entry.is_directory(error)) remove_control_group(entry);
  }
  rmdir(group.c_str());
}

void MemoryWatch::begin(const Spawn& spawn) {
  limit_bytes_ = spawn.request.each.mem_bytes;
  lower_limit_bytes_.reset();
  peak_ = {};
  interval_ = first_interval;
  is_a_child_ = spawn.supervises;
  looks_over_ = 0;
  in_use_ = was_refused_ = false;
  if (limit_bytes_ > 0 && !spawn.cgroup.empty()) use_group(spawn.cgroup);
}

void MemoryWatch::use_group(const Path& parent) {
  in_use_ = prepare_group(parent);
  if (in_use_) {
    kills_before_ = kills();
  } else {
    warn_of_polling("cannot make a control group in " + parent.string());
  }
}

void MemoryWatch::on_entry_refused(int error) {
  // In version 2, nothing can join a group that an earlier task has divided among its own tasks.
  const auto group = group_.value_or("");
  remove_group();
  in_use_ = false;
  if (!std::exchange(was_refused_, true)) return use_group(group.parent_path());
  errno = error;
  warn_of_polling("cannot move a task into " + group.string());
}

void MemoryWatch::warn_of_polling(const std::string& problem) {
  if (std::exchange(has_warned_, true)) return;
  os::write_all(STDERR_FILENO, "rota-keeper: " + problem + " (" + os::system_error_text() +
                                   "); enforcing --mem by polling\n");
}

bool MemoryWatch::prepare_group(const Path& parent) {
  if (group_ && group_limit_bytes_ == kernel_limit_bytes()) {
    const auto used =
        os::try_read_file(*group_ / (is_version_2_ ? "memory.current" : "memory.usage_in_bytes"));
    if (used && number_after(*used, "") <= limit_bytes_ / leftover_divisor) return true;
  }
  remove_group();
  const auto group = keepers_group(parent, getpid());
  if (mkdir(group.c_str(), S_IRWXU) != 0) return false;
  group_ = group;
  is_version_2_ = access((group / "memory.max").c_str(), F_OK) == 0;
  entrance_ = os::try_open(group / (is_version_2_ ? "cgroup.procs" : "tasks"), O_WRONLY);
  if (!entrance_ || !limit_group(kernel_limit_bytes())) {
    remove_group();
    return false;
  }
  // A task must not swap in place of stopping. Not every kernel has these.
  set(group / (is_version_2_ ? "memory.swap.max" : "memory.swappiness"), 0);
  return true;
}

std::int64_t MemoryWatch::kernel_limit_bytes() const {
  return limit_bytes_ + (is_a_child_ && limit_bytes_ > 0 ? slack_for_a_child_bytes : 0);
}

bool MemoryWatch::limit_group(std::int64_t bytes) {
  const auto group = group_.value_or("");
  const auto value = bytes > 0 ? bytes : INT64_MAX;
  // Version 1's limit with swap may never be below the other, so it is set on both sides of that.
  const auto with_swap = [&] {
    return is_version_2_ || set(group / "memory.memsw.limit_in_bytes", value);
  };
  const bool has_both = with_swap();
  if (!set(group / (is_version_2_ ? "memory.max" : "memory.limit_in_bytes"), value)) return false;
  if (!has_both) with_swap();
  group_limit_bytes_ = bytes;
  return true;
}

void MemoryWatch::change_limit(std::int64_t bytes) {
  lower_limit_bytes_.reset();
  if (bytes > 0 && (limit_bytes_ == 0 || bytes < limit_bytes_)) {
    lower_limit_bytes_ = bytes;
  } else {
    put_in_force(bytes);
  }
}

void MemoryWatch::put_in_force(std::int64_t bytes) {
  lower_limit_bytes_.reset();
  limit_bytes_ = bytes;
  if (in_use_) limit_group(kernel_limit_bytes());
}

void MemoryWatch::remove_group() {
  entrance_.close();
  if (group_) remove_control_group(*group_);
  group_.reset();
}

std::int64_t MemoryWatch::kills() const {
  // Version 2 counts the kills in the groups of a child's tasks too, but those are not the child's.
  if (is_version_2_ && is_a_child_) {
    const auto events = os::try_read_file(group_.value_or("") / "memory.events.local");
    return number_after(events.value_or(""), "oom ").value_or(0);
  }
  const auto events = os::try_read_file(group_.value_or("") /
                                        (is_version_2_ ? "memory.events" : "memory.oom_control"));
  return number_after(events.value_or(""), "oom_kill ").value_or(0);
}

bool MemoryWatch::was_stopped_by_the_kernel() const { return in_use_ && kills() > kills_before_; }

bool MemoryWatch::look(const std::vector<pid_t>& processes) {
  interval_ =
      std::min(2 * interval_, limit_bytes_ > 0 ? interval_with_limit : interval_without_limit);
  std::int64_t bytes = 0;
  std::int64_t file_bytes = 0;
  for (const pid_t process : processes) {
    const auto status = process_file(process, "status");
    bytes += own_resident_bytes(status);
    file_bytes = std::max(file_bytes, number_after(status, "RssFile:").value_or(0) * 1024);
  }
  // Forked processes share pages, which that sum counts for each. Their true shares cost far more
  // to read.
  if (processes.size() > 1 &&
      (bytes > peak_.sampled_bytes() || (limit_bytes_ > 0 && bytes > limit_bytes_))) {
    bytes = 0;
    for (const pid_t process : processes) {
      const auto share = bytes_in(process_file(process, "smaps_rollup"), "Pss_Anon:", "Pss_Shmem:");
      bytes += share ? *share : own_resident_bytes(process_file(process, "status"));
    }
  }
  peak_.add_sample(bytes, file_bytes);
  if (lower_limit_bytes_ && bytes <= *lower_limit_bytes_) put_in_force(*lower_limit_bytes_);
  // In a group a child keeps its slack, however slowly a task comes up to a limit of its own.
  const auto allowed_bytes = in_use_ ? kernel_limit_bytes() : limit_bytes_;
  looks_over_ = limit_bytes_ > 0 && bytes > allowed_bytes ? looks_over_ + 1 : 0;
  return looks_over_ > (is_a_child_ ? looks_for_a_child : 0) || was_stopped_by_the_kernel();
}

}  // namespace rota::keeper
