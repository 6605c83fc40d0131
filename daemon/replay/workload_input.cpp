#include "daemon/replay/workload_input.hpp"

#include <fmt/core.h>

#include <cmath>

#include "cli/commands/commands.hpp"
#include "config/strings.hpp"
#include "config/units.hpp"
#include "config/workloads/history.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"

namespace rota::daemon {
namespace {

constexpr std::int64_t most_procs = 1'000'000'000;

config::Hosts read_hosts(const config::Options& options) {
  if (options.has("procs") && options.has("cluster"))
    throw InputError("give --procs or --cluster, not both");
  config::Hosts hosts;
  if (const auto procs = options.get("procs"))
    hosts.procs = config::parse_integer("--procs", *procs, 1, most_procs);
  if (const auto file = options.get("cluster"))
    hosts.cluster = config::read_cluster(config::Source::read(*file));
  return hosts;
}

/// Makes a workload of the tasks that have ended in an instance.
config::ReadWorkload read_history(const client::Destination& destination,
                                  const config::Hosts& hosts) {
  const auto client = cli::connect(destination);
  auto cluster = hosts.chosen().value_or(config::Cluster{});
  if (cluster.empty()) {
    for (auto& worker : client->ask(ListWorkers{}).rows) cluster.push_back(std::move(worker.info));
  }
  if (cluster.empty())
    throw InputError(
        "the instance has no workers to replay on: add --procs N or --cluster FILE.toml");
  config::HistoryReader reader;
  client::for_each_task(*client, {.commands = true},
                        [&](const TaskRow& task) { reader.add(task); });
  auto read = reader.finish(std::move(cluster));
  if (hosts.tree != nullptr) read.destinations.resize(read.workload.jobs.size());
  return read;
}

/// Returns the factor of `--load`, in thousandths.
std::int64_t read_load(const config::Options& options) {
  const auto text = options.get("load").value_or("1");
  const auto milli = config::parse_milli("--load", text);
  if (milli == 0)
    throw InputError("--load " + in_quotes(text) + " is too small: the least is 0.001");
  return milli;
}

void scale_arrivals(std::int64_t load_milli, sim::Workload& workload) {
  for (auto& job : workload.jobs) {
    const auto scaled = static_cast<long double>(job.submit.count()) * whole / load_milli;
    if (scaled > longest_length.count())
      throw InputError("--load spreads the arrivals over more than 400 years");
    job.submit = Duration{std::llround(scaled)};
  }
}

}  // namespace

config::ReadWorkload read_workload_of(const cli::Invocation& call, const sim::Tree* tree) {
  const auto load_milli = read_load(call.options);
  auto hosts = read_hosts(call.options);
  hosts.tree = tree;
  auto read = call.operands.empty()
                  ? read_history(call.destination(), hosts)
                  : config::read_workload(config::Source::read(call.operands[0]), hosts);
  if (load_milli != whole) scale_arrivals(load_milli, read.workload);
  for (const auto& warning : read.warnings) cli::warn(warning);
  std::vector<std::string> skipped;
  skipped.reserve(read.skipped.size());
  for (const auto& [why, count] : read.skipped) skipped.push_back(fmt::format("{} {}", count, why));
  if (!skipped.empty()) cli::complain("skipped " + config::join(skipped, ", "));
  return read;
}

}  // namespace rota::daemon
