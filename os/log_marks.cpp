#include "os/log_marks.hpp"

#include <fcntl.h>
#include <sys/xattr.h>

#include <algorithm>
#include <iomanip>
#include <span>
#include <sstream>

#include "os/files.hpp"

namespace rota::os {
namespace {

constexpr const char* marks_attribute = "user.rota.writers";
/// All of a file's attributes must fit in 4K on ext4.
constexpr std::size_t most_log_marks = 64;
constexpr int digits_in_a_mark = 16;

std::string read_marks_attribute(const Fd& log) {
  std::string text(most_log_marks * 3 * (digits_in_a_mark + 1), 0);
  const auto length = fgetxattr(log.get(), marks_attribute, text.data(), text.size());
  text.resize(static_cast<std::size_t>(std::max<ssize_t>(length, 0)));
  return text;
}

LogMarks parse_log_marks(const std::string& text) {
  std::istringstream numbers{text};
  LogMarks marks;
  for (LogMark mark; numbers >> std::hex >> mark.group >> mark.task >> mark.attempt;)
    marks.push_back(mark);
  return marks;
}

/// The lines all have one length, so that the side file can be rewritten without being emptied
/// first.
std::string log_marks_text(const LogMarks& marks) {
  std::ostringstream text;
  text << std::hex << std::setfill('0');
  for (const auto& mark : std::span{marks}.last(std::min(marks.size(), most_log_marks))) {
    text << std::setw(digits_in_a_mark) << mark.group << ' ' << std::setw(digits_in_a_mark)
         << mark.task << ' ' << std::setw(digits_in_a_mark) << mark.attempt << '\n';
  }
  return text.str();
}

}  // namespace

LogMarkStore::LogMarkStore(const Fd& log, const Path& path)
    : log_(log), side_file_(path.parent_path() / ("." + path.filename().string() + ".rota")) {}

LogMarks LogMarkStore::load(std::uint64_t group) const {
  const auto knows_group = [&](const LogMarks& marks) {
    return std::ranges::count(marks, group, &LogMark::group) > 0;
  };
  auto in_side_file = parse_log_marks(try_read_file(side_file_).value_or(""));
  if (knows_group(in_side_file)) return in_side_file;
  auto in_attribute = parse_log_marks(read_marks_attribute(log_));
  return in_side_file.empty() || knows_group(in_attribute) ? in_attribute : in_side_file;
}

bool LogMarkStore::save(const LogMarks& marks, SideFile side_file) const {
  constexpr mode_t mode = 0666;
  const auto text = log_marks_text(marks);
  const bool is_in_attribute =
      fsetxattr(log_.get(), marks_attribute, text.data(), text.size(), 0) == 0;
  const bool needs_file =
      side_file == SideFile::always || (side_file == SideFile::if_no_attribute && !is_in_attribute);
  const auto file = try_open(side_file_, O_WRONLY | O_NOFOLLOW | (needs_file ? O_CREAT : 0), mode);
  const bool is_in_side_file = file && write_all(file.get(), text);
  return is_in_side_file || (is_in_attribute && !needs_file);
}

void copy_log_marks(const Fd& log, const Path& replacement) {
  const auto text = read_marks_attribute(log);
  if (!text.empty()) setxattr(replacement.c_str(), marks_attribute, text.data(), text.size(), 0);
}

}  // namespace rota::os
