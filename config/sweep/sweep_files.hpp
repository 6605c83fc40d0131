// Reads the items of a sweep, for `--each-line` and `--each-row`.
#pragma once

#include "config/source.hpp"
#include "core/model/job.hpp"

namespace rota::config {

/// Reads one item from each line, and never trims it. Only a byte order mark, a CR at a line's end
/// and empty lines are dropped. With `nul_separated`, the items end in NULs and nothing is dropped.
Table read_lines(Source source, bool nul_separated);

/// A title is a line above a table's header.
struct Title {
  std::string text;
  std::string place;  ///< This is the title's `FILE:LINE`.
};

/// Reads CSV with a header, whose cells are separated by commas, semicolons or tabs. Any titles are
/// skipped, and added to `titles`.
Table read_rows(Source source, std::vector<Title>* titles = nullptr);

}  // namespace rota::config
