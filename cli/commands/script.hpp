// Reads the script that `sbatch` or Snakemake submits.
#pragma once

#include <string>

namespace rota::cli {

/// Returns the text of the file, or of the standard input if the path is empty. It stops reading
/// once the text is too large for `config::check_script`. Throws `InputError`.
std::string read_script(const std::string& path);

}  // namespace rota::cli
