#include "client/end_command.hpp"

#include <fmt/format.h>
#include <unistd.h>

namespace rota::client {

os::Child start_end_command(const EndedJob& job, const JobOptions& options,
                            const Words& inherited) {
  const auto words = split_words(inherited);
  std::vector<std::string> environment{words.begin(), words.end()};
  const auto set = [&](const std::string& name, std::string_view value) {
    std::erase_if(environment,
                  [&](const auto& earlier) { return earlier.starts_with(name + "="); });
    environment.push_back(fmt::format("{}={}", name, value));
  };
  set("ROTA_DIR", job.instance_folder.native());
  set("ROTA_JOB_ID", std::to_string(raw(job.id)));
  set("ROTA_JOB_NAME", job.name);
  set("ROTA_STATE", name_of(job.state));

  const auto& process = options.process;
  std::error_code absent;
  const bool has_folder = is_directory(Path{process.submit_folder}, absent);
  const auto script = fmt::format("umask {:o}; {}", process.umask, options.on_end);
  return os::Child{{.command = {"/bin/sh", "-c", script},
                    .descriptors = {-1, STDERR_FILENO, STDERR_FILENO},
                    .environment = std::move(environment),
                    .cwd = has_folder ? process.submit_folder : "/"}};
}

}  // namespace rota::client
