// Lays out how much of each worker and GPU is in use.
#pragma once

#include "core/messages/watching.hpp"
#include "top/canvas.hpp"

namespace rota::top {

enum class GpuDetail : bool { in_one_line, a_line_each };

/// Returns a heading, the sums if there are several workers, and the workers that `load` has.
Lines worker_lines(const Load& load, GpuDetail detail, int columns);

}  // namespace rota::top
