#include "cli/output/log_printer.hpp"

#include "cli/output/terminal.hpp"

namespace rota::cli {

void LogPrinter::on_text(const JobRef& task, Stream stream, std::string_view bytes) {
  constexpr std::size_t longest_held_line = std::size_t{1} << 20U;
  has_printed_ = true;
  if (!style_.tags_lines && !style_.mixes_jobs && !(style_.mixes_tasks && task.index)) {
    print(bytes);
    return;
  }
  const auto entry = unfinished_.try_emplace({task.text(), stream}).first;
  auto& [writer, line] = *entry;
  while (!bytes.empty()) {
    const auto piece = bytes.substr(0, std::min(bytes.find('\n'), bytes.size() - 1) + 1);
    bytes.remove_prefix(piece.size());
    line += piece;
    if (line.ends_with('\n') || (line.size() > longest_held_line && style_.tags_lines)) {
      print_line(writer, std::exchange(line, {}));
    } else if (line.size() > longest_held_line) {
      print(std::exchange(line, {}));
    }
  }
  if (line.empty()) unfinished_.erase(entry);
}

void LogPrinter::on_end(const JobRef& task) {
  for (const auto stream : {Stream::out, Stream::err}) {
    if (const auto rest = unfinished_.extract({task.text(), stream}))
      print_line(rest.key(), rest.mapped());
  }
}

void LogPrinter::on_note(const std::string& text) { complain(text); }

void LogPrinter::on_loss(const std::string& text) { warn(text); }

void LogPrinter::finish() {
  for (const auto& [writer, line] : std::exchange(unfinished_, {})) print_line(writer, line);
}

void LogPrinter::print_line(const Writer& writer, std::string_view line) const {
  if (style_.tags_lines) print(writer.first + "\t");
  print(line);
  if (!line.ends_with('\n')) print("\n");
}

}  // namespace rota::cli
