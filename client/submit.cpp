#include "client/submit.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "client/inputs.hpp"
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

}  // namespace

JobId submit(Client& client, std::vector<NewJob> jobs, IfTooLarge if_too_large, const Warn& warn) {
  settle_inputs(client, jobs, warn);
  choose_nodes(client, jobs, warn);
  if (std::ranges::any_of(jobs, config::writes_files)) {
    for (const auto& warning : config::plan_files(jobs, may_have_remote_workers(client)))
      warn(warning);
  }
  const auto reply =
      client.ask(Submit{.token = fmt::format("{:x}-{:x}", os::random_id(), os::random_id()),
                        .must_fit = if_too_large == IfTooLarge::refuse,
                        .jobs = std::move(jobs)});
  for (const auto& warning : reply.warnings) warn(warning);
  return reply.first;
}

}  // namespace rota::client
