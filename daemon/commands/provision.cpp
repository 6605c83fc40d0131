// `rota provision slurm` is a client that keeps running, and keeps as many workers as the queue
// needs. This file reads its options, and `daemon/provision/` does the work.
#include <fmt/core.h>

#include "actors/worker/slurm_end.hpp"
#include "cli/commands/commands.hpp"
#include "cli/output/terminal.hpp"
#include "config/slurm/values.hpp"
#include "config/strings.hpp"
#include "config/units.hpp"
#include "config/worker_options.hpp"
#include "config/workloads/cluster.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "daemon/commands/commands.hpp"
#include "daemon/provision/provisioner.hpp"
#include "os/command.hpp"
#include "os/files.hpp"
#include "os/system.hpp"

namespace rota::daemon {
namespace {

using namespace std::chrono_literals;

// If this process has gone, nobody releases its workers. Each then leaves by itself after this many
// times `--idle`, but not before the time below.
constexpr int idle_times_without_release = 5;
constexpr Duration least_idle_without_release = 2min;

struct PoolPlan {
  provision::PoolRules rules;
  std::vector<std::string> sbatch_options;
  std::vector<std::string> worker_options;
};

PoolPlan read_pool_plan(const cli::Invocation& call) {
  const auto& options = call.options;
  const auto declared = config::parse_worker_options(options);
  const auto length = [&](const char* name, const char* usual) {
    return config::parse_duration(std::string{"--"} + name, options.get(name).value_or(usual));
  };
  const auto minutes = std::chrono::ceil<std::chrono::minutes>(length("time", "1h"));
  PoolPlan plan{
      .rules = {.name = options.get("name").value_or("slurm"),
                .most = config::parse_integer("--max", options.get("max").value_or("4"), 1, 10'000),
                .size = {.cpus_milli = declared.cpus_milli.value_or(whole),
                         .mem_bytes = declared.mem_bytes.value_or(config::ample_bytes),
                         .gpus_milli = declared.gpus_milli.value_or(0),
                         .disk_bytes = config::ample_bytes,
                         .named = declared.counts.named},
                .lifetime = actors::usable_part(minutes),
                .idle = length("idle", "1m"),
                .first_backoff = length("interval", "10s"),
                .labels = declared.labels,
                .taints = declared.taints}};
  const auto& rules = plan.rules;
  if (rules.name.find_first_not_of(
          "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-") != std::string::npos)
    throw InputError("--name " + in_quotes(rules.name) + " may have only letters, digits, - and _");
  if (minutes == 0min) throw InputError("--time must be the length of an allocation, such as 4h");
  if (rules.first_backoff < 100ms) throw InputError("--interval must be 100ms or more");
  if (rules.size.cpus_milli % whole != 0) throw InputError("Slurm gives whole CPUs: round --cpus");
  if (declared.mem_bytes == 0)
    throw InputError("--mem 0 could run no job that states its memory: leave it out");

  constexpr std::int64_t mib = std::int64_t{1} << 20U;
  plan.sbatch_options = {fmt::format("--cpus-per-task={}", rules.size.cpus_milli / whole),
                         fmt::format("--time={}", minutes.count())};
  if (declared.mem_bytes)
    plan.sbatch_options.push_back(fmt::format("--mem={}M", (*declared.mem_bytes + mib - 1) / mib));
  if (rules.size.gpus_milli > 0)
    plan.sbatch_options.push_back(fmt::format("--gres=gpu:{}", rules.size.gpus_milli / whole));
  plan.worker_options = {
      "--cpus=" + milli_text(rules.size.cpus_milli), "--gpus=" + milli_text(rules.size.gpus_milli),
      "--idle-timeout=" + duration_text(std::clamp<Duration>(
                              idle_times_without_release * rules.idle, least_idle_without_release,
                              config::longest_slurm_time))};
  for (const char* name : {"mem", "resource", "label", "taint"}) {
    for (const auto& value : options.all(name))
      plan.worker_options.push_back(fmt::format("--{}={}", name, value));
  }
  return plan;
}

/// Returns the name of the pool's jobs in Slurm. A later process finds the allocations of an
/// earlier one by this name, so the hash must never change. That rules out `std::hash`.
std::string job_name_for(const std::string& pool, const Site& site) {
  std::uint32_t hash = 2166136261U;  // The hash is FNV-1a.
  for (const char letter : site.host + ":" + site.folder)
    hash = (hash ^ static_cast<unsigned char>(letter)) * 16777619U;
  return fmt::format("rota-{}-{:08x}", pool, hash);
}

SlurmPilots make_pilots(const cli::Invocation& call, PoolPlan plan, const Site& site) {
  const auto destination = call.destination();
  std::vector<std::string> worker{os::library_folder() / "rotad", "worker", destination.option()};
  worker.insert(worker.end(), plan.worker_options.begin(), plan.worker_options.end());
  auto& options = plan.sbatch_options;
  if (!destination.access_file) {
    const auto log = (destination.folder / "provision.log").string();
    // Each `%` in the path is doubled, because Slurm would expand it.
    const auto parts = config::split(log, '%');
    options.insert(options.end(), {"--output=" + config::join({parts.begin(), parts.end()}, "%%"),
                                   "--open-mode=append"});
  }
  options.insert(options.end(), call.operands.begin(), call.operands.end());
  return {job_name_for(plan.rules.name, site), options, worker, plan.rules.worker_of("")};
}

}  // namespace

int provision_command(const cli::Invocation& call) {
  if (!call.operands.empty() && !call.operands[0].starts_with('-'))
    throw InputError("unexpected " + in_quotes(call.operands[0]) +
                     ": only options of sbatch may follow, as in `-- --partition=short`");
  const auto plan = read_pool_plan(call);
  const auto destination = call.destination();
  const auto client = cli::connect(destination);
  const auto site = client->ask(GetStatus{}).site;
  auto slurm = make_pilots(call, plan, site);
  if (call.options.has("dry-run")) {
    cli::print(slurm.text());
    return 0;
  }
  for (const std::string program : {"sbatch", "squeue", "scancel"}) {
    if (!os::find_program(program, os::OwnCommands::do_not_count))
      throw Error(program + " is not on the PATH: run this where Slurm's commands work");
  }
  if (site.listen.empty())
    cli::warn(
        "the instance has no TCP port, so only workers on this machine can join: start it with "
        "--listen 0.0.0.0:0");
  os::Fd pool_lock;
  if (!destination.access_file) {
    pool_lock =
        os::try_lock(os::Folder{destination.folder}.locks() / ("provision-" + plan.rules.name));
    if (!pool_lock)
      throw Error("another `rota provision` keeps the pool " + in_quotes(plan.rules.name) +
                  ": give this one its own --name");
  }
  client->set_patience(endless);
  Provisioner{*client, destination, slurm, plan.rules}.run();
  return 0;
}

}  // namespace rota::daemon
