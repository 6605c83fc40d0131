// The options that only a job from `sbatch` has.
#pragma once

#include <optional>
#include <string>

#include "core/model/fields.hpp"
#include "core/model/time.hpp"

namespace rota::inline model {

/// Asks for a signal some time before the job's time limit.
struct Forewarning {
  std::int32_t signal = 0;
  Duration lead{};
  bool for_script = false;  ///< If this is false, the signal goes to what `srun` has started.
  ROTA_FIELDS(signal, lead, for_script)
};

/// Marks a job from `sbatch`. Its tasks get Slurm's variables, its paths take Slurm's patterns, and
/// braces in them are plain text.
struct SlurmJob {
  std::optional<Forewarning> forewarning;
  bool appends = false;  ///< The job appends to its output files.
  ROTA_FIELDS(forewarning, appends)
};

}  // namespace rota::inline model
