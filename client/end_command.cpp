#include "client/end_command.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "core/worker/environment_builder.hpp"

namespace rota::client {

os::Child start_end_command(const EndedJob& job, const JobOptions& options,
                            const Words& inherited) {
  worker::EnvironmentBuilder variables{inherited};
  variables.add_own("ROTA_DIR", job.instance_folder.native());
  variables.add_own("ROTA_JOB_ID", std::to_string(raw(job.id)));
  variables.add_own("ROTA_JOB_NAME", job.name);
  variables.add_own("ROTA_STATE", name_of(job.state));
  variables.add_inherited();
  const auto words = split_words(variables.so_far());

  const auto& process = options.process;
  std::error_code absent;
  const bool has_folder = is_directory(Path{process.submit_folder}, absent);
  const auto script = fmt::format("umask {:o}; {}", process.umask, options.on_end);
  return os::Child{{.command = {"/bin/sh", "-c", script},
                    .descriptors = {-1, STDERR_FILENO, STDERR_FILENO},
                    .environment = std::vector<std::string>{words.begin(), words.end()},
                    .cwd = has_folder ? process.submit_folder : "/"}};
}

}  // namespace rota::client
