// Writes the page of `rota report` and `rota sim --report`. It is one file, which needs nothing but
// a browser.
#pragma once

#include "client/failures.hpp"
#include "daemon/report/chart.hpp"
#include "os/fd.hpp"

namespace rota::daemon {

struct Page {
  std::string title;
  std::vector<std::string> notes;
  std::vector<std::vector<std::string>> jobs;  ///< The first row is the header. A replay has none.
  client::Failures failures;
  std::vector<Chart> charts;  ///< The reader chooses which of them is shown.
  std::string comparison_note;
  std::vector<std::vector<std::string>> comparison;  ///< The first row is the header.
};

/// Adds the chart. If the chart had to leave tasks out, the page and stderr both say so.
void add_to_page(Chart chart, Page& page);

/// Owns the file for a page. The file is opened before the work, so that a wrong path costs no
/// replay. Its old content stays until the page is ready.
class PageFile {
 public:
  /// The path `-` means the standard output.
  explicit PageFile(const std::string& path);
  void write(const Page& page);

 private:
  std::string name_;
  os::Fd file_;
  bool is_stdout_;
};

}  // namespace rota::daemon
