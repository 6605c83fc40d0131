#include "config/job/submitter.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <mutex>

#include "config/job/outer_jobs.hpp"
#include "core/model/errors.hpp"
#include "core/worker/variables.hpp"
#include "os/limits.hpp"
#include "os/system.hpp"

namespace rota::config {
namespace {

bool lies_in_folder(std::string_view path, const std::string& folder) {
  return path == folder || path.starts_with(folder + "/");
}

/// Only setting the mask tells what it was. Another thread of a Python process may make a file
/// meanwhile, so the mask is set to the safest.
mode_t own_umask() {
  static std::mutex mutex;
  const std::lock_guard lock{mutex};
  const auto mask = umask(S_IRWXG | S_IRWXO);
  umask(mask);
  return mask;
}

}  // namespace

Submitter Submitter::current(InSandbox in_sandbox) {
  std::error_code error;
  auto cwd = std::filesystem::current_path(error).string();
  if (error) throw InputError("the current folder is gone: change to another");
  const auto job_folder = os::environment_variable("ROTA_JOB_DIR");
  const auto sandbox =
      in_sandbox == InSandbox::leave ? os::environment_variable("ROTA_SANDBOX") : std::nullopt;
  if (sandbox && job_folder && lies_in_folder(cwd, *sandbox)) cwd = *job_folder;

  Words environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    // The job must not inherit a temporary folder inside the sandbox. Its worker would make that
    // folder again, and with it the sandbox, which nobody would remove.
    const bool is_temporary_in_sandbox =
        sandbox && worker::names_temporary_folder(worker::variable_name(variable)) &&
        lies_in_folder(variable.substr(variable.find('=') + 1), *sandbox);
    if (!is_temporary_in_sandbox) environment.append(variable).push_back('\0');
  }
  return {.cwd = std::move(cwd),
          .umask = own_umask(),
          .environment = share(without_job_variables(environment)),
          .limits = share(os::own_soft_limits())};
}

}  // namespace rota::config
