#include "os/log_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <limits>

#include "os/files.hpp"
#include "os/log_marks.hpp"
#include "os/system.hpp"

namespace rota::os {
namespace {

/// A log is opened again after each rename. Only ranks of different attempts could keep renaming
/// it.
constexpr int most_log_openings = 8;

/// Lets one writer at a time prepare a log. It locks a byte beyond the end of any file, to keep out
/// of the way of the task's own locks.
class LogLock {
 public:
  explicit LogLock(const Fd& log) : descriptor_(log.get()) {
    constexpr Duration patience = std::chrono::seconds{5};
    wait_until(
        [this] {
          is_held_ = set(F_WRLCK);
          return is_held_ || (errno != EAGAIN && errno != EACCES);
        },
        patience);
  }
  LogLock(const LogLock&) = delete;
  LogLock& operator=(const LogLock&) = delete;
  ~LogLock() {
    if (is_held_) set(F_UNLCK);
  }

  bool is_held() const { return is_held_; }

 private:
  bool set(short type) const {
    struct flock lock {
      .l_type = type, .l_whence = SEEK_SET, .l_start = std::numeric_limits<off_t>::max() - 1,
      .l_len = 1
    };
    return fcntl(descriptor_, F_OFD_SETLK, &lock) == 0;
  }

  int descriptor_;
  bool is_held_ = false;
};

/// Makes one open log ready for one attempt, by emptying it, renaming it or leaving it alone.
class LogPreparer {
 public:
  /// `inherited` has the marks of the file that had this name until the attempt renamed it.
  LogPreparer(const OutputFile& log, const Fd& file, LogMarks& inherited)
      : log_(log),
        writer_(log.writer),
        file_(file),
        path_(real_path_of(log.path)),
        store_(file, path_),
        inherited_(inherited) {}

  /// Returns false if the file has been renamed, so that the path must be opened again.
  bool prepare() {
    marks_ = store_.load(writer_.group);
    if (const auto* mark = own_mark(); mark != nullptr && mark->task == LogMark::several_tasks)
      return true;
    const LogLock lock{file_};
    if (!leads_to(path_, file_)) return false;
    // Without the lock, another writer could already have begun.
    may_clear_ = lock.is_held() || log_.sharing == OutputFile::Sharing::nobody;
    marks_ = store_.load(writer_.group);
    if (marks_.empty()) marks_ = inherited_;
    auto* mark = own_mark();
    return mark == nullptr ? begin_as_first_writer() : join_earlier_writers(*mark);
  }

 private:
  LogMark* own_mark() {
    const auto found = std::ranges::find(marks_, writer_.group, &LogMark::group);
    return found == marks_.end() ? nullptr : &*found;
  }

  bool is_for_one_task() const { return log_.sharing != OutputFile::Sharing::other_tasks; }

  /// Prepares the log for the first task of its submission to open it. The result is that of
  /// `prepare`.
  bool begin_as_first_writer() {
    // An earlier attempt leaves no mark where there are no extended attributes.
    const bool may_be_earlier_attempt =
        writer_.attempt > 1 && is_for_one_task() && (marks_.empty() || log_.spans_machines);
    marks_.push_back({writer_.group, writer_.task_key(), writer_.attempt});
    // If the next writer cannot learn of this one, it must find the file as this one did.
    const bool is_recorded = save() || log_.sharing == OutputFile::Sharing::nobody;
    if (!is_recorded || !may_clear_ || lseek(file_.get(), 0, SEEK_END) == 0) return true;
    if (may_be_earlier_attempt) return !move_to(path_of_attempt(path_, writer_.attempt - 1));
    if (log_.keeps_earlier) return !move_to(free_earlier_path(path_));
    std::ignore = ftruncate(file_.get(), 0);  // A file that is append-only stays as it is.
    return true;
  }

  /// Prepares a log that its submission has already begun. The result is that of `prepare`.
  bool join_earlier_writers(LogMark& mark) {
    if (mark.task != writer_.task_key()) mark.task = LogMark::several_tasks;
    const auto earlier = mark.attempt;
    // If another submission has emptied the file since, its content is not this task's.
    const bool holds_earlier_attempt = mark.task == writer_.task_key() && is_for_one_task() &&
                                       earlier < writer_.attempt && &mark == &marks_.back();
    if (holds_earlier_attempt && may_clear_) {
      mark.attempt = writer_.attempt;
      if (save() && move_to(path_of_attempt(path_, earlier))) return false;
      mark.attempt = earlier;
    }
    save();
    return true;
  }

  bool move_to(const Path& path) {
    inherited_ = marks_;
    return rename(path_.c_str(), path.c_str()) == 0;
  }

  bool save() const {
    using enum LogMarkStore::SideFile;
    if (log_.sharing == OutputFile::Sharing::nobody)
      return store_.save(marks_, writer_.attempt > 1 ? if_no_attribute : only_if_present);
    // A file server has attributes that its clients may not see.
    return store_.save(marks_, log_.spans_machines ? always : if_no_attribute);
  }

  const OutputFile& log_;
  const FileWriter& writer_;
  const Fd& file_;
  Path path_;
  LogMarkStore store_;
  LogMarks& inherited_;
  LogMarks marks_;
  bool may_clear_ = false;
};

}  // namespace

Fd open_log(const OutputFile& log) {
  constexpr mode_t mode = 0666;
  LogMarks inherited;
  for (int openings = 1;; ++openings) {
    auto file = try_open(log.path, O_WRONLY | O_CREAT | O_APPEND | O_NOCTTY | O_NONBLOCK, mode);
    if (!file || log.writer.group == 0 || openings == most_log_openings) return file;
    struct stat facts {};
    const bool is_regular = fstat(file.get(), &facts) == 0 && S_ISREG(facts.st_mode);
    if (!is_regular || LogPreparer{log, file, inherited}.prepare()) return file;
  }
}

Path find_earlier_log(const OutputFile& log) {
  const auto& writer = log.writer;
  if (writer.group == 0 || log.sharing == OutputFile::Sharing::other_tasks) return log.path;
  const auto path = real_path_of(log.path);
  auto kept = path_of_attempt(path, writer.attempt);
  const auto file = try_open(path, O_RDONLY | O_NOCTTY | O_NONBLOCK);
  for (const auto& mark : LogMarkStore{file, path}.load(writer.group)) {
    if (mark.group == writer.group && mark.task == writer.task_key())
      return mark.attempt == writer.attempt ? path : kept;
  }
  return is_taken(kept) ? kept : path;
}

bool is_replaced(const OutputFile& log, const Path& path) {
  if (log.writer.group == 0) return false;
  const auto real_path = real_path_of(path);
  const auto file = try_open(real_path, O_RDONLY | O_NOCTTY | O_NONBLOCK);
  const auto marks = LogMarkStore{file, real_path}.load(log.writer.group);
  return !marks.empty() && marks.back().group != log.writer.group;
}

Path free_earlier_path(const Path& path) {
  for (int number = 1;; ++number) {
    Path earlier = path.string() + ".earlier-" + std::to_string(number);
    if (!is_taken(earlier)) return earlier;
  }
}

Path final_path_of(const Path& path) {
  const auto without = [](Path name, std::string_view suffix) {
    const auto extension = name.extension().string();
    const bool has_it =
        extension.starts_with(suffix) && extension.size() > suffix.size() &&
        extension.find_first_not_of("0123456789", suffix.size()) == std::string::npos;
    return has_it ? name.replace_extension() : Path{};
  };
  const auto attempt = without(path, ".earlier-");
  return without(attempt.empty() ? path : attempt, ".attempt-");
}

Path path_of_attempt(const Path& path, std::uint32_t attempt) {
  return path.string() + ".attempt-" + std::to_string(attempt);
}

}  // namespace rota::os
