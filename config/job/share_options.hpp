// The options that make a child elastic, in `rota nest`, `rota resize` and a tree file.
#pragma once

#include <optional>

#include "config/options.hpp"
#include "core/model/child.hpp"

namespace rota::config {

OptionSpecs share_option_specs();
bool has_share_options(const Options& options);
/// Returns the terms with the options applied. Throws `InputError`, also if the options give the
/// size of a fixed child.
Elasticity with_share_options(Elasticity terms, const Options& options);

}  // namespace rota::config
