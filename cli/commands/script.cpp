#include "cli/commands/script.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "config/slurm/script.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "os/fd.hpp"

namespace rota::cli {

std::string read_script(const std::string& path) {
  const auto file = path.empty() ? os::Fd{dup(STDIN_FILENO)} : os::try_open(path, O_RDONLY);
  std::string text;
  auto count = file ? ssize_t{1} : -1;
  while (count > 0 && text.size() <= config::largest_script_bytes)
    count = os::read_some(file.get(), text, SIZE_MAX);
  if (count < 0)
    throw InputError(fmt::format("cannot read {}: {}",
                                 path.empty() ? "the script" : in_quotes(path),
                                 os::system_error_text()));
  return text;
}

}  // namespace rota::cli
