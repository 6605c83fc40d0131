// Finds the output of `sacct` in a file that may have titles above it, or that a spreadsheet has
// saved again.
#pragma once

#include "config/source.hpp"

namespace rota::config {

/// Returns the line near the top that names a job id and a submission time among its columns, if
/// there is one.
std::optional<std::string_view> find_sacct_header(const Source& source);

/// Returns the export as `sacct` prints it, with only blank lines above its header. Each record
/// stays on its line, so messages name the right one.
Source as_exported(const Source& source);

}  // namespace rota::config
