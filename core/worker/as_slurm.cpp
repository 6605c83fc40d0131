#include "core/worker/as_slurm.hpp"

#include <fmt/core.h>

#include <charconv>

namespace rota {
namespace {

/// What Slurm gives for `%a` outside an array.
constexpr std::uint32_t no_index = 4'294'967'294;
constexpr std::size_t widest_number = 10;

}  // namespace

std::string expand_slurm_path(std::string_view pattern, const JobRef& id, const std::string& node,
                              std::optional<SlurmStep> step) {
  std::string path;
  while (!pattern.empty()) {
    const auto letter_at =
        pattern[0] == '%' ? pattern.find_first_not_of("0123456789", 1) : std::string_view::npos;
    const char letter = letter_at == std::string_view::npos ? '\0' : pattern[letter_at];
    std::size_t width = 0;
    if (letter != '\0') std::from_chars(pattern.data() + 1, pattern.data() + letter_at, width);
    const auto padded = [&](std::uint64_t number) {
      return fmt::format("{:0{}}", number, std::min(width, widest_number));
    };
    switch (letter) {
      case 'j':
      case 'J':
        path += padded(raw(id.job)) + (id.index ? "_" + std::to_string(*id.index) : "");
        if (letter == 'J' && step) path += "." + std::to_string(step->number);
        break;
      case 'A': path += padded(raw(id.job)); break;
      case 'a': path += padded(id.index.value_or(no_index)); break;
      case 'n': path += padded(0); break;
      case 't': path += padded(step ? step->rank : 0); break;
      case 'N': path += node; break;
      case 's': path += step ? padded(step->number) : "batch"; break;
      case '%': path += '%'; break;
      default:
        path += pattern[0];
        pattern.remove_prefix(1);
        continue;
    }
    pattern.remove_prefix(letter_at + 1);
  }
  return path;
}

std::vector<std::string> slurm_variables(const Launch& launch, const JobRef& id,
                                         const WorkerInfo& worker, const std::string& gpus) {
  const auto& attempt = launch.attempt;
  std::vector<std::string> variables;
  const auto set = [&](const char* name, const auto& value) {
    variables.push_back(fmt::format("{}={}", name, value));
  };
  const auto unix_seconds = [](TimePoint time) {
    return time.time_since_epoch() / std::chrono::seconds{1};
  };
  for (const char* name : {"SLURM_JOB_ID", "SLURM_JOBID"}) set(name, id.text());
  for (const char* name : {"SLURM_JOB_NODELIST", "SLURM_NODELIST", "SLURMD_NODENAME"})
    set(name, worker.host);
  set("SLURM_JOB_START_TIME", unix_seconds(attempt.start));
  const auto limit = attempt.request.limit;
  set("SLURM_JOB_END_TIME",
      unix_seconds(attempt.start + (limit == endless ? std::chrono::days{365} : limit)));
  if (id.index) {
    set("SLURM_ARRAY_JOB_ID", raw(id.job));
    set("SLURM_ARRAY_TASK_ID", *id.index);
  }
  if (attempt.number > 1) set("SLURM_RESTART_COUNT", attempt.number - 1);
  if (!gpus.empty()) set("SLURM_JOB_GPUS", gpus);
  return variables;
}

}  // namespace rota
