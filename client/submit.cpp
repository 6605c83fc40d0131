#include "client/submit.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "client/inputs.hpp"
#include "client/lenders.hpp"
#include "client/rank_nodes.hpp"
#include "config/job/file_plan.hpp"
#include "os/system.hpp"

namespace rota::client {
namespace {

bool may_have_remote_workers(Client& client) {
  if (!client.destination().at.empty()) return true;
  const auto address = client.ask(GetStatus{}).site.listen;
  return !address.empty() && !address.starts_with("127.") && !address.starts_with("localhost:");
}

/// An elastic child cannot tell that no worker could hold a job, so its ancestors are asked. A job
/// that needs only one CPU is not worth that time.
std::set<std::string> misfits_in_elastic_child(Client& client, const std::vector<NewJob>& jobs) {
  constexpr std::size_t most_requests = 8;
  if (client.destination().at.empty()) return {};
  std::set<Request> requests;
  for (const auto& job : jobs) {
    const auto& options = *job.program.options;
    const auto& request = options.request;
    const bool is_plain = Request{}.holds(request) && request.rules == Request{}.rules;
    if (!is_plain && !(options.child && options.child->elasticity)) requests.insert(request);
    if (requests.size() == most_requests) break;
  }
  if (requests.empty()) return {};
  const auto site = client.ask(GetStatus{}).site;
  const auto lenders =
      site.is_elastic() ? Lenders::find(client.destination(), site.path) : std::nullopt;
  if (!lenders) return {};
  std::set<std::string> misfits;
  for (const auto& request : requests) misfits.insert(lenders->describe_misfit(request));
  misfits.erase("");
  return misfits;
}

/// Jobs that shared their options go on sharing them.
void fill_in_groups(const Destination& destination, std::vector<NewJob>& jobs) {
  const auto usual = default_group(destination);
  std::map<Shared<JobOptions>, Shared<JobOptions>> filled;
  for (auto& job : jobs) {
    auto& options = job.program.options;
    if (options->group == usual) continue;
    auto& known = filled[options];
    if (!known) {
      auto own = *options;
      if (own.group.empty()) {
        own.group = usual;
      } else {
        own.submitter = usual;
      }
      known = share(std::move(own));
    }
    options = known;
  }
}

}  // namespace

/// A job that a task submits belongs to the task's group, whoever runs the worker.
std::string default_group(const Destination& destination) {
  if (destination.access_file && !destination.task_key) {
    const auto access = transport::read_access(*destination.access_file);
    if (access && !access->group.empty()) return access->group;
  }
  const auto of_task = os::environment_variable("ROTA_JOB_GROUP");
  return of_task ? *of_task : os::user_name();
}

JobId submit(Client& client, std::vector<NewJob> jobs, IfTooLarge if_too_large, const Warn& warn) {
  fill_in_groups(client.destination(), jobs);
  settle_inputs(client, jobs, warn);
  choose_nodes(client, jobs, warn);
  if (std::ranges::any_of(jobs, config::writes_files)) {
    for (const auto& warning : config::plan_files(jobs, may_have_remote_workers(client)))
      warn(warning);
  }
  const auto misfits = misfits_in_elastic_child(client, jobs);
  const auto reply =
      client.ask(Submit{.token = fmt::format("{:x}-{:x}", os::random_id(), os::random_id()),
                        .must_fit = if_too_large == IfTooLarge::refuse,
                        .jobs = std::move(jobs)});
  for (const auto& warning : reply.warnings) warn(warning);
  for (const auto& misfit : misfits) warn(misfit + "; it waits for a worker to join");
  return reply.first;
}

}  // namespace rota::client
