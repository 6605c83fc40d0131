// The files of `--output` and `--error`. Keepers open them, and so does the instance for staged
// jobs.
//
// The first task of a submission to open a file empties it, and all others append. That is decided
// at the file, under a lock, so it holds whether or not the workers share a folder. A later attempt
// of a file's only task first renames it to PATH.attempt-N.
#pragma once

#include "core/messages/task_files.hpp"
#include "os/fd.hpp"

namespace rota::os {

/// Opens it for appending, without blocking. On failure the result is empty, and `errno` says why.
Fd open_log(const OutputFile& log);

/// Where that attempt's log is, now that its task has run again.
Path find_earlier_log(const OutputFile& log);

/// Whether a later submission has emptied or replaced the file at `path`, which was that log.
bool is_replaced(const OutputFile& log, const Path& path);

/// The first `PATH.earlier-N` that is not taken.
Path free_earlier_path(const Path& path);

/// For `PATH.attempt-N`, also with `.earlier-N` after it, this is PATH. Otherwise it is empty.
Path final_path_of(const Path& path);

/// `PATH.attempt-N`.
Path path_of_attempt(const Path& path, std::uint32_t attempt);

}  // namespace rota::os
