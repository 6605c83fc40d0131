#pragma once

#include "config/source.hpp"

namespace rota::config {

/// Throws `InputError` if a TOML text nests too deeply, by any mix of table headers, dotted keys,
/// arrays and inline tables. toml++ bounds only the last two, and recurses through all of them.
void check_toml_depth(const Source& source);

}  // namespace rota::config
