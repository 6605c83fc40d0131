// The items of a sweep.
#pragma once

#include "config/source.hpp"
#include "core/model/job.hpp"

namespace rota::config {

/// A line is bytes, never trimmed. Only a byte order mark, a closing CR and empty lines go; with
/// `nul_separated`, nothing does.
Table read_lines(Source source, bool nul_separated);

/// A line above a table's header.
struct Title {
  std::string text;
  std::string place;  ///< `FILE:LINE`.
};

/// CSV with a header, separated by commas, semicolons or tabs. `titles` gets what it passes over.
Table read_rows(Source source, std::vector<Title>* titles = nullptr);

}  // namespace rota::config
