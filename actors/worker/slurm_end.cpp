#include "actors/worker/slurm_end.hpp"

#include <unistd.h>

#include <algorithm>

#include "config/slurm/values.hpp"
#include "config/spelling.hpp"
#include "config/units.hpp"
#include "os/command.hpp"
#include "os/system.hpp"

namespace rota::actors {

using namespace std::chrono_literals;

Duration usable_part(Duration time_left) {
  return time_left == endless ? endless : time_left - std::min<Duration>(30s, time_left / 6);
}

Duration parse_time_left(std::string_view text) {
  text = config::trimmed(text.substr(0, text.find('\n')));
  if (text == "UNLIMITED" || text == "NOT_SET") return endless;
  if (text == "INVALID") return {};  // The job is past its limit.
  if (text == "0:00") return {};     // `parse_slurm_time` would read this as no limit.
  return config::parse_slurm_time("the time left", text);
}

Duration time_left_in_slurm() {
  const auto job = os::environment_variable("SLURM_JOB_ID");
  if (!job) return endless;
  // Slurm sets this from version 23.02 on. A job without a limit gets a year.
  const auto end =
      config::whole_number(os::environment_variable("SLURM_JOB_END_TIME").value_or(""));
  if (end && *end > 0) {
    const auto left_s = std::max<std::int64_t>(*end - os::wall_now().time_since_epoch() / 1s, 0);
    if (left_s > config::longest_slurm_time / 1s) return endless;
    return std::max(WallTime{std::chrono::seconds{*end}} - os::wall_now(), Duration{});
  }
  // The shell of `salloc` on a login node has the job's id too, but does not end with the job.
  if (!os::environment_variable("SLURMD_NODENAME")) return endless;
  // Some variables would make `squeue` hide the job, or ask another cluster about its id.
  std::vector<std::string> environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    if (!variable.starts_with("SQUEUE_") && !variable.starts_with("SLURM_CLUSTERS="))
      environment.emplace_back(variable);
  }
  return parse_time_left(
      os::output_of({.words = {"squeue", "--noheader", "--jobs=" + *job, "--format=%L"},
                     .environment = std::move(environment),
                     .patience = 15s}));
}

}  // namespace rota::actors
