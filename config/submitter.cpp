#include "config/submitter.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "core/model/errors.hpp"

namespace rota {
namespace {

bool is_of_outer_job(std::string_view variable) {
  static constexpr std::array prefixes{"SLURM_",
                                       "SLURMD_",
                                       "PBS_",
                                       "LSB_",
                                       "SGE_TASK_",
                                       "FLUX_JOB_",
                                       "FLUX_TASK_",
                                       "HQ_JOB_",
                                       "HQ_TASK_",
                                       "PMI_",
                                       "PMIX_",
                                       "ROTA_COL_",
                                       "ROTA_INDEX=",
                                       "ROTA_ITEM=",
                                       "ROTA_JOB_ID=",
                                       "ROTA_ATTEMPT=",
                                       "ROTA_SANDBOX=",
                                       "ROTA_STEPS=",
                                       "CUDA_VISIBLE_DEVICES="};
  return !variable.starts_with("SLURM_CONF") &&
         std::ranges::any_of(prefixes,
                             [&](const char* prefix) { return variable.starts_with(prefix); });
}

}  // namespace

Submitter Submitter::current() {
  std::error_code error;
  const auto cwd = std::filesystem::current_path(error);
  if (error) throw InputError("the current folder is gone: change to another");
  Words environment;
  for (char** variable = environ; *variable != nullptr; ++variable) {
    if (!is_of_outer_job(*variable)) environment.append(*variable).push_back('\0');
  }
  const auto mask = ::umask(0);
  ::umask(mask);
  return {cwd.string(), mask, share(std::move(environment))};
}

}  // namespace rota
