// `rota preset recommend` chooses a preset on the earlier half of a workload, and tests that choice
// on the later half.
#include <fmt/core.h>

#include <cmath>

#include "cli/commands/commands.hpp"
#include "cli/output/command_line.hpp"
#include "cli/output/describe.hpp"
#include "config/spelling.hpp"
#include "core/model/errors.hpp"
#include "core/sim/evidence.hpp"
#include "daemon/choose_settings.hpp"
#include "daemon/commands/commands.hpp"
#include "daemon/replay/comparison.hpp"
#include "daemon/replay/workload_input.hpp"

namespace rota::daemon {
namespace {

/// With fewer jobs than this, a stretch of the later half would have a single one.
constexpr std::size_t fewest_jobs_to_judge = 40;

sim::Goal read_goal(const config::Options& options) {
  const auto name = options.get("goal").value_or("slowdown");
  const std::vector<std::string> names{sim::goal_names.begin(), sim::goal_names.end()};
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    throw InputError("unknown goal " + in_quotes(name) + ": write one of " +
                     config::join(names, ", "));
  }
  return static_cast<sim::Goal>(found - names.begin());
}

/// The history is judged against the instance's own settings, and a file against the usual preset.
Variant read_baseline(const cli::Invocation& call) {
  if (call.operands.empty()) {
    auto settings = cli::connect(call.destination())->ask(GetStatus{}).settings;
    const auto name = settings.preset;
    return {.settings = std::move(settings), .label = name};
  }
  config::Options plain;
  if (const auto file = call.options.get("config")) plain.add("config", *file);
  return choose_variants(plain, {implied_preset(plain)}).front();
}

std::string switch_command(const cli::Invocation& call, const Variant& variant) {
  std::vector<std::string> words{"rota"};
  for (const std::string option : {"dir", "access", "at"}) {
    if (const auto value = call.options.get(option))
      words.insert(words.end(), {"--" + option, *value});
  }
  words.insert(words.end(), {"preset", "use", variant.settings.preset});
  if (const auto file = call.options.get("config")) words.insert(words.end(), {"--config", *file});
  for (const auto& assignment : variant.assignments)
    words.insert(words.end(), {"--set", assignment});
  return cli::command_text(join_words(words));
}

/// Returns nothing if the plugin has failed, since the figures are then another's.
std::optional<sim::Score> score_of(const Variant& variant, sim::Goal goal,
                                   const sim::Workload& workload) {
  auto setup = usual_replay_setup();
  setup.settings = variant.settings;
  const auto replayed = replay_guarded(workload, setup);
  const auto& fault = replayed.policy.settings.fault;
  if (fault.empty()) return sim::Score{goal, workload, replayed.schedule};
  cli::warn(fault);
  return std::nullopt;
}

sim::Score sound_score_of(const Variant& variant, sim::Goal goal, const sim::Workload& workload) {
  auto score = score_of(variant, goal, workload);
  if (!score) throw Error("preset " + in_quotes(variant.label) + " cannot be judged");
  return std::move(*score);
}

cli::Recommendation::Trial trial_of(const Variant& variant, const sim::Score& earlier,
                                    const sim::Score& later) {
  return {.settings = variant.settings,
          .label = variant.label,
          .earlier = earlier.value(),
          .later = later.value(),
          .later_max_wait_s = later.summary().max_wait_s};
}

std::string value_text(sim::Goal goal, double value) {
  if (goal == sim::Goal::wait) return cli::elapsed_text_of_seconds(value);
  return goal == sim::Goal::utilization ? fmt::format("{:.1f}%", 100 * value)
                                        : fmt::format("{:.2f}", value);
}

std::string verdict_text(const cli::Recommendation& advice, bool is_same) {
  const auto best = printable(advice.best.label);
  const auto baseline = printable(advice.baseline.label);
  if (is_same)
    return fmt::format(
        "No preset beats {} on the earlier half, so any difference is within the noise. Keep it.",
        baseline);
  const auto measured = fmt::format(
      "On the later half, which had no part in the choice, {} does {:.1f}% {} than {}", best,
      100 * std::abs(advice.gain), advice.gain < 0 ? "worse" : "better", baseline);
  const auto noise = fmt::format("{:.1f}%", 100 * advice.noise);
  if (advice.is_worth_a_switch())
    return fmt::format("{}, where chance explains up to {}. To switch:", measured, noise);
  if (advice.gain < -advice.noise) return fmt::format("{}. Keep {}.", measured, baseline);
  return fmt::format("{}. That is within the noise of {}, so keep {}.", measured, noise, baseline);
}

void print_advice(const cli::Recommendation& advice, sim::Goal goal, bool is_same) {
  static constexpr std::array figures{"mean bounded slowdown", "mean wait", "utilization",
                                      "the groups' slowdowns, each group counting the same"};
  cli::print(fmt::format("Goal: {}\n\n", figures.at(raw(goal))));
  cli::TextTable table{{"PRESET", fmt::format("EARLIER {} JOBS", advice.earlier_jobs),
                        fmt::format("LATER {} JOBS", advice.later_jobs), "THEIR LONGEST WAIT"}};
  for (const auto* trial : {&advice.baseline, &advice.best}) {
    table.add({trial->label, value_text(goal, trial->earlier), value_text(goal, trial->later),
               cli::elapsed_text_of_seconds(trial->later_max_wait_s)});
    if (is_same) break;
  }
  table.print();
  cli::print("\n" + verdict_text(advice, is_same) + "\n");
  if (advice.is_worth_a_switch()) cli::print("\n  " + printable(advice.command) + "\n");
}

}  // namespace

int preset_recommend_command(const cli::Invocation& call) {
  const auto goal = read_goal(call.options);
  const auto candidates = choose_variants(call.options, {"all"});
  const auto baseline = read_baseline(call);
  const auto workload = read_workload_of(call, /*tree=*/nullptr).workload;
  if (workload.jobs.size() < fewest_jobs_to_judge) {
    throw InputError(
        fmt::format("{} is too short to judge: it has {}, and a recommendation needs {}. A sweep "
                    "counts as one; `rota sim --preset all` compares presets on any workload",
                    call.operands.empty() ? "the instance's history" : printable(call.operands[0]),
                    counted(std::ssize(workload.jobs), "job"), fewest_jobs_to_judge));
  }
  const auto [earlier, later] = sim::Halves::of(workload);

  const auto baseline_earlier = sound_score_of(baseline, goal, earlier);
  const auto* best = &baseline;
  auto best_earlier = baseline_earlier;
  for (const auto& candidate : candidates) {
    auto score = score_of(candidate, goal, earlier);
    // A preset could shine by never starting the awkward jobs.
    if (!score || score->summary().unstarted > baseline_earlier.summary().unstarted ||
        score->gain_over(best_earlier) <= 0)
      continue;
    best = &candidate;
    best_earlier = std::move(*score);
  }
  const auto baseline_later = sound_score_of(baseline, goal, later);
  const auto best_later = best == &baseline ? baseline_later : sound_score_of(*best, goal, later);
  const bool leaves_jobs = best_later.summary().unstarted > baseline_later.summary().unstarted;

  if (const auto left_out =
          baseline_earlier.summary().unstarted + baseline_later.summary().unstarted;
      left_out > 0) {
    cli::warn(fmt::format(
        "the figures leave out {} that never started: see whether the workers are large enough",
        counted(static_cast<std::int64_t>(left_out), "job")));
  }

  cli::Recommendation advice{.goal = sim::goal_names.at(raw(goal)),
                             .baseline = trial_of(baseline, baseline_earlier, baseline_later),
                             .best = trial_of(*best, best_earlier, best_later),
                             .gain = leaves_jobs ? -1 : best_later.gain_over(baseline_later),
                             .noise = best_later.noise_beside(baseline_later),
                             .earlier_jobs = earlier.jobs.size(),
                             .later_jobs = later.jobs.size(),
                             .later_from = later.jobs.front().submit};
  if (advice.is_worth_a_switch()) advice.command = switch_command(call, *best);
  if (call.json()) {
    cli::print_json(advice);
  } else {
    print_advice(advice, goal, best == &baseline);
  }
  return 0;
}

}  // namespace rota::daemon
