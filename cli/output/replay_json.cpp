#include "cli/output/replay_json.hpp"

#include <cmath>

#include "cli/output/json_parts.hpp"

namespace rota::cli {

void print_json(const ReplayRow& row) {
  const auto& summary = row.summary;
  auto counters = Json::object();
  for (const auto& [name, value] : row.counters) {
    const bool is_whole = value == std::trunc(value) && std::abs(value) < 1e15;
    counters[name] = is_whole ? Json(static_cast<std::int64_t>(value)) : Json(value);
  }
  const auto if_any = [&](double value) { return summary.started > 0 ? Json(value) : Json(); };
  auto object = json_of(row.asked);
  object.update(Json{{"jobs", summary.jobs},
                     {"skipped", row.skipped},
                     {"unstarted", summary.unstarted},
                     {"preempted", summary.preempted},
                     {"mean_wait_s", if_any(summary.mean_wait_s)},
                     {"p95_wait_s", if_any(summary.p95_wait_s)},
                     {"max_wait_s", if_any(summary.max_wait_s)},
                     {"mean_bounded_slowdown", if_any(summary.mean_bounded_slowdown)},
                     {"utilization", summary.utilization},
                     {"cpu_s", summary.cpu_s},
                     {"gpu_utilization", or_null(summary.gpu_utilization)},
                     {"makespan_s", summary.makespan_s},
                     {"passes", row.passes},
                     {"slowest_pass_s", in_seconds(row.slowest_pass)},
                     {"counters", counters},
                     {"refused", row.policy.refused},
                     {"fault", text_or_null(row.policy.settings.fault)}});
  if (!row.by.empty()) object[row.by] = or_null(row.part);
  if (row.in_tree) {
    const auto& below_share = row.in_tree->longest_below_share;
    object.update(Json{{"path", row.in_tree->path},
                       {"max_below_share_s", below_share ? Json(in_seconds(*below_share)) : Json()},
                       {"requeued", row.in_tree->requeued}});
  }
  print_line(object);
}

void print_json(const Recommendation& advice) {
  const auto json_of_trial = [](const Recommendation::Trial& trial) {
    auto object = json_of(trial.settings);
    object.update(Json{{"earlier", trial.earlier},
                       {"later", trial.later},
                       {"later_max_wait_s", trial.later_max_wait_s}});
    return object;
  };
  auto object = json_of(advice.recommended().settings);
  object.update(Json{{"goal", advice.goal},
                     {"gain", advice.gain},
                     {"noise", advice.noise},
                     {"within_noise", std::abs(advice.gain) <= advice.noise},
                     {"command", text_or_null(advice.command)},
                     {"baseline", json_of_trial(advice.baseline)},
                     {"best_earlier", json_of_trial(advice.best)},
                     {"earlier_jobs", advice.earlier_jobs},
                     {"later_jobs", advice.later_jobs},
                     {"later_from_s", in_seconds(advice.later_from)}});
  print_line(object);
}

}  // namespace rota::cli
