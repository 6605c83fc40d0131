#include <fmt/core.h>

#include <algorithm>

#include "cli/commands/commands.hpp"
#include "cli/commands/inputs.hpp"
#include "cli/commands/rank_nodes.hpp"
#include "cli/output/terminal.hpp"
#include "config/job/file_plan.hpp"
#include "config/spelling.hpp"
#include "config/units.hpp"
#include "core/model/errors.hpp"
#include "os/system.hpp"

namespace rota::cli {
namespace {

bool accepts_other_machines(client::Client& client) {
  if (!client.destination().at.empty()) return true;
  const auto address = client.ask(GetStatus{}).site.listen;
  return !address.empty() && !address.starts_with("127.") && !address.starts_with("localhost:");
}

}  // namespace

std::unique_ptr<client::Client> connect(const client::Destination& destination) {
  auto client = std::make_unique<client::Client>(destination);
  client->on_absence(
      [place = destination.text()] { complain("waiting for the instance at " + place); });
  return client;
}

std::vector<Target> parse_targets(const std::vector<std::string>& ids) {
  std::vector<Target> targets;
  for (const auto& list : ids) {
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

void for_each_page(client::Client& client, ListTasks request,
                   const std::function<void(std::vector<TaskRow>&)>& visit) {
  for (;;) {
    auto page = client.ask(request);
    visit(page.rows);
    if (!page.more) return;
    request.from = *page.more;
  }
}

void for_each_task(client::Client& client, const ListTasks& request,
                   const std::function<void(const TaskRow&)>& visit) {
  for_each_page(client, request,
                [&](const std::vector<TaskRow>& tasks) { std::ranges::for_each(tasks, visit); });
}

JobId submit_jobs(client::Client& client, std::vector<NewJob> jobs, bool must_fit) {
  settle_inputs(client, jobs);
  choose_nodes(client, jobs);
  if (std::ranges::any_of(jobs, config::writes_files)) {
    for (const auto& warning : config::plan_files(jobs, accepts_other_machines(client)))
      warn(warning);
  }
  const auto token = fmt::format("{:x}-{:x}", os::random_id(), os::random_id());
  const auto reply = client.ask(Submit{token, false, must_fit, std::move(jobs)});
  for (const auto& warning : reply.warnings) warn(warning);
  return reply.first;
}

}  // namespace rota::cli
