// Lays out the list of jobs, and the pane that belongs to the chosen one.
#pragma once

#include "top/canvas.hpp"
#include "top/picture.hpp"

namespace rota::top {

/// Returns a heading, and a line for each entry.
Lines job_lines(std::span<const Entry> entries, const std::optional<JobRef>& chosen, int columns);

/// Returns a title and the end of the entry's log or, if it waits, all that is known of why.
/// The log leaves out its last `lines_back` lines.
Lines pane_lines(const Entry& chosen, const std::optional<LogTail>& log, Size size, int lines_back);

}  // namespace rota::top
