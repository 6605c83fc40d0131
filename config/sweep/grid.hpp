// Makes the table of a sweep from `--param`.
#pragma once

#include "core/model/job.hpp"

namespace rota::config {

/// Returns a row for each combination of the parameters' values, with the last varying fastest.
/// Each parameter is written as `K=a,b,c`. If there are `rows`, each of them gets every
/// combination. Throws `InputError`.
Table make_grid(const std::vector<std::string>& parameters, const Table* rows);

}  // namespace rota::config
