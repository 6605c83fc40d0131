// The *logs* are the files of `--output` and `--error`. Keepers open them, and so does the instance
// for staged jobs.
//
// The first task of a submission to open a log empties it, and all the others append. That is
// decided at the file, under a lock, so it holds whether or not the workers share a folder. If only
// one task writes a log, each later attempt first renames the log to PATH.attempt-N.
#pragma once

#include "core/messages/task_files.hpp"
#include "os/fd.hpp"

namespace rota::os {

/// Opens the log for appending, without blocking. On failure the result is empty, and `errno` says
/// why.
Fd open_log(const OutputFile& log);

/// Returns where that attempt's log is, now that its task has run again.
Path find_earlier_log(const OutputFile& log);

/// Says whether a later submission has emptied or replaced the file at `path`, which was that log.
bool is_replaced(const OutputFile& log, const Path& path);

/// Returns the first `PATH.earlier-N` that is not taken.
Path free_earlier_path(const Path& path);

/// Returns PATH for `PATH.attempt-N`, and for `PATH.attempt-N.earlier-M`. For any other path the
/// result is empty.
Path final_path_of(const Path& path);

/// Returns `PATH.attempt-N`.
Path path_of_attempt(const Path& path, std::uint32_t attempt);

}  // namespace rota::os
