// `rota usage`.
#include "client/usage.hpp"

#include <fmt/core.h>

#include "cli/commands/commands.hpp"
#include "cli/output/json.hpp"
#include "config/units.hpp"
#include "os/system.hpp"

namespace rota::cli {
namespace {

/// A sum over many CPUs is more usual in hours than in days.
std::string use_text(double seconds) {
  constexpr double hour_s = 3600;
  if (seconds == 0) return "-";
  return seconds < hour_s ? elapsed_text_of_seconds(seconds)
                          : fmt::format("{:.1f}h", seconds / hour_s);
}

}  // namespace

int usage_command(const Invocation& call) {
  std::optional<WallTime> since;
  if (const auto span = call.options.get("since"))
    since = os::wall_now() - config::parse_duration("--since", *span);
  const auto rows = client::read_usage(*connect(call.destination()), since);
  TextTable table{{"GROUP", "CPU TIME", "GPU TIME", "TASKS", "MEAN WAIT", "SHARE"}};
  for (const auto& row : rows) {
    if (call.json()) print_json(row);
    const auto& use = row.use;
    table.add(
        {row.group.empty() ? "-" : row.group, use_text(use.cpu_s), use_text(use.gpu_s),
         std::to_string(use.tasks),
         use.tasks > 0 ? elapsed_text_of_seconds(use.wait_s / static_cast<double>(use.tasks)) : "-",
         fmt::format("{:.1f}%", 100 * row.share)});
  }
  if (call.json()) return 0;
  if (rows.empty()) {
    complain(since ? "no task has run in that time" : "no task has run yet");
  } else {
    table.print();
  }
  return 0;
}

}  // namespace rota::cli
