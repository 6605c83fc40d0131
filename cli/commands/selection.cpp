#include "cli/commands/selection.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "cli/commands/commands.hpp"
#include "config/spelling.hpp"
#include "config/strings.hpp"
#include "config/units.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"

namespace rota::cli {
namespace {

/// Each word is a list such as `failed,timeout`.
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

/// Returns a list of ids in which each names one job or one task.
std::string plain_ids_of(client::Client& client, const client::Selector& selector) {
  constexpr std::size_t most_ids = 10'000;
  std::vector<std::string> ids;
  for (const auto& [job, tasks] : client::choose_jobs(client, selector)) {
    const auto& indices = job.options->indices;
    if (tasks.size() == indices.tasks()) {
      ids.push_back(job.id.text());
    } else {
      tasks.first(most_ids + 1).for_each([&, id = job.id.job](Position position) {
        ids.push_back(JobRef{id, indices.index_at(position)}.text());
      });
    }
    if (ids.size() > most_ids) {
      throw InputError(
          fmt::format("{} names over {} jobs and tasks to wait for: name a whole sweep",
                      selector.text, most_ids));
    }
  }
  return config::join(ids, ",");
}

}  // namespace

client::Selector parse_selector(const std::vector<std::string>& ids,
                                const config::Options& options) {
  client::Selector selector{.ids = config::parse_id_patterns(ids),
                            .names = options.all("name"),
                            .groups = options.all("group"),
                            .states = parse_states(options.all("state"))};
  if (const auto since = options.get("since"))
    selector.since = config::parse_duration("--since", *since);
  auto words = ids;
  for (const char* name : {"name", "state", "group", "since"}) {
    for (const auto& value : options.all(name))
      words.push_back(fmt::format("--{} {}", name, value));
  }
  selector.text = in_quotes(config::join(words, " "));
  return selector;
}

client::Selector parse_required_selector(const Invocation& call) {
  auto selector = parse_selector(call.operands, call.options);
  if (selector.empty()) {
    throw InputError(
        fmt::format("ID is missing: write `rota {0} 12` or `rota {0} last`, or choose by --name, "
                    "--state, --group or --since",
                    call.command));
  }
  return selector;
}

Invocation with_plain_dependencies(Invocation call) {
  std::unique_ptr<client::Client> client;
  config::Options plain;
  for (auto [name, value] : call.options.entries()) {
    if (name.starts_with("after-") &&
        value.find_first_not_of("0123456789_,") != std::string::npos) {
      const auto selector = parse_selector({value});
      if (!client) client = connect(call.destination());
      value = plain_ids_of(*client, selector);
    }
    plain.add(std::move(name), std::move(value));
  }
  call.options = std::move(plain);
  return call;
}

}  // namespace rota::cli
