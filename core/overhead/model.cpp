#include "core/overhead/model.hpp"

#include <algorithm>
#include <map>

namespace rota::overhead {
namespace {

/// Work is compute-bound if its tasks run for this many times as long as Rota works or delays them.
constexpr double compute_bound_ratio = 10;
constexpr double wanted_efficiency = 0.9;
// A spread job's first tasks wait for two more commits, and its last results for one in the child.
// Those results also wait for a while in the parent, in order to share a commit there.
constexpr double commits_of_a_spread = 3;
constexpr double delay_of_a_spread_s = 0.025;

double mean_s(Duration total, std::int64_t count) {
  return count > 0 ? in_seconds(total) / static_cast<double>(count) : 0;
}

/// A step that every task must pass, and that lets one through every `each_s` seconds at most.
struct Gate {
  std::string_view name;
  Term term = Term::queue;
  double each_s = 0;
};

SerialUnit busiest_actor(const Account& account) {
  return std::ranges::max(actor_units, {},
                          [&](SerialUnit actor) { return busy_s_of(actor, account); });
}

Gate gate_of(SerialUnit actor, const Account& measured) {
  return {.name = name_of(actor),
          .term = term_of(actor),
          .each_s = busy_s_of(actor, measured) / static_cast<double>(measured.tasks)};
}

/// A parent records each spread task as it would one of its own, but places and launches none.
Gate gate_of_a_parent(const Account& measured) {
  return {.name = "parent",
          .term = Term::queue,
          .each_s = std::max(gate_of(SerialUnit::queue, measured).each_s,
                             gate_of(SerialUnit::journal, measured).each_s)};
}

}  // namespace

double busy_s_of(SerialUnit actor, const Account& account) {
  const auto commits_s = actor == SerialUnit::journal ? in_seconds(account.commit_time) : 0;
  return std::max(account.costs.busy_s(actor) - commits_s, 0.0);
}

Term term_of(SerialUnit actor) {
  switch (actor) {
    case SerialUnit::queue:
    case SerialUnit::journal: return Term::queue;
    case SerialUnit::policy: return Term::schedule;
    case SerialUnit::resource: return Term::execution;
    default: return Term::framework;
  }
}

std::optional<SerialUnit> saturated_actor(const Account& account) {
  const auto& delays = account.delays;
  const auto actor = busiest_actor(account);
  const bool delays_matter =
      compute_bound_ratio * in_seconds(delays.of_tasks) > in_seconds(account.compute);
  if (!delays_matter || 2 * busy_s_of(actor, account) <= in_seconds(delays.elapsed))
    return std::nullopt;
  return actor;
}

bool has_much_overhead(const Account& account) {
  return in_seconds(account.compute) < compute_bound_ratio * account.costs.busy_s();
}

bool is_scheduling_bound(const Account& account) {
  return has_much_overhead(account) || saturated_actor(account);
}

const char* verdict_of(const Account& account) {
  return is_scheduling_bound(account) ? "scheduling-bound" : "compute-bound";
}

Term largest_term(const Costs& costs) {
  return std::ranges::max(all_terms, {}, [&](Term term) { return costs.busy_s(term); });
}

Work largest_part(const Costs& costs, Term term) {
  return std::ranges::max(
      all_work, {}, [&](Work work) { return term_of(work) == term ? costs.busy_s(work) : -1; });
}

double cores_behind(std::int64_t slots, const std::vector<WorkerInfo>& workers) {
  // The workers of one host share its cores.
  std::map<std::string_view, std::int64_t> by_host;
  double declared = 0;
  for (const auto& worker : workers) {
    by_host[worker.host] = std::max(by_host[worker.host], worker.cores_milli);
    declared += static_cast<double>(worker.capacity.cpus_milli) / whole;
  }
  double cores = 0;
  for (const auto& entry : by_host) cores += static_cast<double>(entry.second) / whole;
  if (cores <= 0 || declared <= 0) return static_cast<double>(slots);
  return cores * std::max(1.0, static_cast<double>(slots) / declared);
}

Prediction predict(const Account& measured, const Campaign& work, double cores) {
  const auto& costs = measured.costs;
  const auto measured_tasks = static_cast<double>(measured.tasks);
  const auto tasks = static_cast<double>(work.tasks);
  const auto slots = static_cast<double>(work.slots);
  const double runtime_s = in_seconds(work.runtime);
  const double start_up_s = mean_s(measured.start_up, measured.light_tasks);
  // A slot stands empty for this long between two tasks.
  const double gap_s = costs.busy_s(SerialUnit::slot) / measured_tasks + start_up_s;

  const bool is_spread = work.fan_out > 0;
  auto unit = gate_of(busiest_actor(measured), measured);
  if (is_spread) {
    unit.each_s /= static_cast<double>(work.fan_out);
    unit = std::ranges::max(unit, gate_of_a_parent(measured), {}, &Gate::each_s);
  }
  const double cpu_s = costs.cpu_s() + (is_spread ? costs.cpu_s(Term::queue) : 0);
  const Gate cpu{
      .name = "cpu",
      .term = std::ranges::max(all_terms, {}, [&](Term term) { return costs.cpu_s(term); }),
      .each_s =
          (cpu_s / measured_tasks + mean_s(measured.start_up_cpu, measured.light_tasks)) / cores};
  const auto& gate = cpu.each_s > unit.each_s ? cpu : unit;

  // The run takes as long as the slots need for their waves of tasks, or as the slowest gate needs.
  const auto waves = (work.tasks + work.slots - 1) / work.slots;
  const double by_slots_s = static_cast<double>(waves) * (runtime_s + gap_s);
  const double by_gate_s = tasks * gate.each_s + runtime_s;
  const double commit_s = mean_s(measured.commit_time, measured.commits);
  Prediction result{.makespan_s =
                        std::max(by_slots_s, by_gate_s) + 2 * commit_s +
                        (is_spread ? commits_of_a_spread * commit_s + delay_of_a_spread_s : 0)};
  result.efficiency = result.makespan_s > 0 ? tasks * runtime_s / (slots * result.makespan_s) : 0;
  const bool overhead_matters =
      static_cast<double>(waves) * runtime_s < wanted_efficiency * std::max(by_slots_s, by_gate_s);
  const bool is_gated = overhead_matters && by_gate_s > by_slots_s;
  result.limit = is_gated ? gate.name : "slots";
  if (overhead_matters) result.term = is_gated ? gate.term : Term::execution;
  result.shortest_task_s = std::max(gap_s * wanted_efficiency / (1 - wanted_efficiency),
                                    wanted_efficiency * slots * gate.each_s);
  result.most_tasks_per_s = unit.each_s > 0 ? 1 / unit.each_s : 0;
  return result;
}

}  // namespace rota::overhead
