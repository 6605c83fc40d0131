// What a job from `sbatch` has that others lack.
#pragma once

#include <optional>
#include <string>

#include "core/model/fields.hpp"
#include "core/model/time.hpp"

namespace rota::inline model {

/// A signal that comes some time before the limit.
struct Forewarning {
  std::int32_t signal = 0;
  Duration lead{};
  bool for_script = false;  ///< Otherwise it is for what `srun` has started.
  ROTA_FIELDS(signal, lead, for_script)
};

/// Its tasks get Slurm's variables, its paths take Slurm's patterns, and braces are plain text.
struct SlurmJob {
  std::optional<Forewarning> forewarning;
  bool appends = false;  ///< To its output files.
  ROTA_FIELDS(forewarning, appends)
};

}  // namespace rota::inline model
