// The page of `rota report` and `rota sim --report`: one file, which needs nothing but a browser.
#pragma once

#include "daemon/report/chart.hpp"
#include "os/fd.hpp"

namespace rota::daemon {

struct Page {
  std::string title;
  std::vector<std::string> notes;
  std::vector<Chart> charts;  ///< The reader chooses among them.
  std::string comparison_note;
  std::vector<std::vector<std::string>> comparison;  ///< The first row is the header.
};

/// The file for a page. It is opened first, so that a wrong path costs no replay, and what it held
/// stays until the page is ready.
class PageFile {
 public:
  /// `-` is the standard output.
  explicit PageFile(const std::string& path);
  void write(const Page& page);

 private:
  std::string name_;
  os::Fd file_;
  bool is_stdout_;
};

}  // namespace rota::daemon
