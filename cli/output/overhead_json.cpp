#include "cli/output/overhead_json.hpp"

#include "cli/output/json_parts.hpp"

namespace rota::cli {

void print_json(const Period& period, const std::string& advice) {
  const auto& account = period.all;
  const auto& costs = account.costs;
  Json object{{"since", seconds(period.from)},
              {"tasks", account.tasks},
              {"compute_s", in_seconds(account.compute)}};
  Json parts;
  Json cpu;
  Json each;
  const auto add_each = [&](const char* name, double total_s) {
    if (account.tasks > 0) each[name] = total_s / static_cast<double>(account.tasks);
  };
  for (const auto term : all_terms) {
    object[std::string{name_of(term)} + "_s"] = costs.busy_s(term);
    cpu[name_of(term)] = costs.cpu_s(term);
    add_each(name_of(term), costs.busy_s(term));
  }
  add_each("total", costs.busy_s());
  for (const auto work : all_work) {
    parts[name_of(work)] = costs.busy_s(work);
    add_each(name_of(work), costs.busy_s(work));
  }
  const auto actor = overhead::saturated_actor(account);
  object.update(Json{{"total_s", costs.busy_s()},
                     {"parts", parts},
                     {"per_task_s", each},
                     {"cpu_s", cpu},
                     {"verdict", overhead::verdict_of(account)},
                     {"saturated_actor", actor ? Json(name_of(*actor)) : Json()},
                     {"start_delay_s", in_seconds(account.delays.of_tasks)},
                     {"waiting_beside_room_s", in_seconds(account.delays.elapsed)},
                     {"largest_term", name_of(overhead::largest_term(costs))},
                     {"advice", advice}});
  print_line(object);
}

void print_json(const overhead::Campaign& work, const overhead::Prediction& prediction,
                std::int64_t measured_tasks) {
  print_line({{"tasks", work.tasks},
              {"runtime_s", in_seconds(work.runtime)},
              {"slots", work.slots},
              {"fan_out", work.fan_out},
              {"makespan_s", prediction.makespan_s},
              {"efficiency", prediction.efficiency},
              {"bottleneck", prediction.term ? name_of(*prediction.term) : "compute"},
              {"limit", prediction.limit},
              {"shortest_task_s", prediction.shortest_task_s},
              {"most_tasks_per_s", prediction.most_tasks_per_s},
              {"measured_tasks", measured_tasks}});
}

}  // namespace rota::cli
