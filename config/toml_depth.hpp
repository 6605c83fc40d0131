#pragma once

#include "config/source.hpp"

namespace rota::config {

/// Throws `InputError` if a TOML text nests too deeply, by any mix of table headers, dotted keys,
/// arrays and inline tables. toml++ limits only the last two kinds but recurses through all four,
/// so a deep file would overflow its stack.
void check_toml_depth(const Source& source);

}  // namespace rota::config
