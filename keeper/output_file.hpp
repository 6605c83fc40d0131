// This is the keeper's side of `--output` and `--error`.
#pragma once

#include "core/messages/task_files.hpp"
#include "os/fd.hpp"

namespace rota::keeper {

/// Opens the file for appending, and makes any missing folders. Throws `Error`.
os::Fd open_output(const OutputFile& file);

}  // namespace rota::keeper
