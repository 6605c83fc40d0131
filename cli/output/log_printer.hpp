#pragma once

#include "client/log_reader.hpp"

namespace rota::cli {

/// Prints tasks' output to stdout. Where several tasks print at once, it keeps their lines whole.
class LogPrinter : public client::LogSink {
 public:
  struct Style {
    bool tags_lines = false;
    bool mixes_tasks = false;  ///< The text of a sweep's tasks comes in any order.
    bool mixes_jobs = false;
  };

  explicit LogPrinter(Style style) : style_(style) {}

  void on_text(const JobRef& task, Stream stream, std::string_view bytes) override;
  void on_end(const JobRef& task) override;
  void on_note(const std::string& text) override;
  void on_loss(const std::string& text) override;

  /// Prints the lines that are still unfinished.
  void finish();
  bool has_printed() const { return has_printed_; }

 private:
  using Writer = std::pair<std::string, Stream>;  ///< The text is a task's id.

  void print_line(const Writer& writer, std::string_view line) const;

  Style style_;
  std::map<Writer, std::string> unfinished_;
  bool has_printed_ = false;
};

}  // namespace rota::cli
