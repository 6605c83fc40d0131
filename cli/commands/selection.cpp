#include "cli/commands/selection.hpp"

#include <algorithm>

#include "config/spelling.hpp"
#include "config/units.hpp"
#include "core/model/errors.hpp"

namespace rota::cli {

std::vector<Target> parse_targets(const std::vector<std::string>& lists) {
  std::vector<Target> targets;
  for (const auto& list : lists) {
    for (const auto id : config::split(list, ','))
      targets.push_back(Target::of(config::parse_job_ref(id)));
  }
  return targets;
}

std::vector<State> parse_states(const std::vector<std::string>& lists) {
  std::vector<std::string> names;
  names.reserve(all_states.size());
  for (const auto state : all_states) names.emplace_back(name_of(state));
  std::vector<State> states;
  for (const auto& list : lists) {
    for (const auto name : config::split(list, ',')) {
      const auto found = std::ranges::find(names, lower_case(config::trimmed(name)));
      if (found == names.end()) throw InputError(config::unknown_name("state", name, names));
      states.push_back(all_states[static_cast<std::size_t>(found - names.begin())]);
    }
  }
  return states;
}

}  // namespace rota::cli
