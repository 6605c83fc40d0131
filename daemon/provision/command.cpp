// `rota provision slurm`: a client that stays, and keeps as many workers as the queue needs.
#include "daemon/provision/command.hpp"

#include <fmt/core.h>

#include <csignal>

#include "actors/log.hpp"
#include "actors/worker/slurm_end.hpp"
#include "cli/commands/commands.hpp"
#include "config/slurm/values.hpp"
#include "config/spelling.hpp"
#include "config/units.hpp"
#include "config/worker_options.hpp"
#include "config/workloads/cluster.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "daemon/provision/slurm.hpp"
#include "os/command.hpp"
#include "os/files.hpp"
#include "os/system.hpp"

namespace rota::daemon {
namespace {

using namespace std::chrono_literals;

/// A worker that nobody has released, because this process has gone, leaves by itself after this
/// many times `--idle`.
constexpr int idle_times_without_release = 5;
constexpr Duration least_idle_without_release = 2min;

struct Plan {
  provision::PoolRules rules;
  std::vector<std::string> sbatch_options;
  std::vector<std::string> worker_options;
};

Plan read_plan(const cli::Invocation& call) {
  const auto& options = call.options;
  const auto declared = config::parse_worker_options(options);
  const auto length = [&](const char* name, const char* usual) {
    return config::parse_duration(std::string{"--"} + name, options.get(name).value_or(usual));
  };
  const auto minutes = std::chrono::ceil<std::chrono::minutes>(length("time", "1h"));
  Plan plan{{options.get("name").value_or("slurm"),
             config::parse_integer("--max", options.get("max").value_or("4"), 1, 10'000),
             {declared.cpus_milli.value_or(whole), declared.mem_bytes.value_or(config::ample_bytes),
              declared.gpus_milli.value_or(0), config::ample_bytes, declared.counts.named},
             actors::usable_part(minutes),
             length("idle", "1m"),
             length("interval", "10s"),
             declared.labels,
             declared.taints}};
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

/// The same in every run of this program, so that a later one finds an earlier one's allocations.
std::string job_name_for(const std::string& pool, const Site& site) {
  std::uint32_t hash = 2166136261U;  // FNV-1a
  for (const char letter : site.host + ":" + site.folder)
    hash = (hash ^ static_cast<unsigned char>(letter)) * 16777619U;
  return fmt::format("rota-{}-{:08x}", pool, hash);
}

SlurmPilots make_pilots(const cli::Invocation& call, Plan plan, const Site& site) {
  const auto destination = call.destination();
  std::vector<std::string> worker{os::library_folder() / "rotad", "worker", destination.option()};
  worker.insert(worker.end(), plan.worker_options.begin(), plan.worker_options.end());
  auto& options = plan.sbatch_options;
  if (!destination.access_file) {
    const auto log = (destination.folder / "provision.log").string();
    const auto parts = config::split(log, '%');  // Slurm would expand it.
    options.insert(options.end(), {"--output=" + config::join({parts.begin(), parts.end()}, "%%"),
                                   "--open-mode=append"});
  }
  options.insert(options.end(), call.operands.begin(), call.operands.end());
  return {job_name_for(plan.rules.name, site), options, worker, plan.rules.worker_of("")};
}

class Provisioner {
 public:
  Provisioner(client::Client& client, const client::Destination& destination, SlurmPilots& slurm,
              const provision::PoolRules& rules)
      : client_(client), destination_(destination), slurm_(slurm), rules_(rules), pool_(rules) {}

  /// Until a signal comes, or the instance is stopped.
  void run() {
    const auto signals = os::catch_signals({SIGINT, SIGTERM, SIGHUP});
    log_(fmt::format("keeping up to {} while jobs wait", counted(rules_.most, "worker")));
    for (std::array<pollfd, 1> watched{{{signals.get(), POLLIN}}};
         watched[0].revents == 0 && !is_stopped();) {
      look();
      for (const auto next = os::steady_time() + rules_.first_backoff;
           watched[0].revents == 0 && os::steady_time() < next;)
        poll(watched.data(), 1, os::poll_timeout_ms(next - os::steady_time()));
    }
    std::vector<std::string> queued;
    for (const auto& pilot : slurm_.list()) {
      if (pilot.phase == provision::Pilot::Phase::queued) queued.push_back(pilot.id);
    }
    slurm_.cancel(queued);
    log_(fmt::format("ending: cancelled {}; any that run stay until they are idle",
                     counted(std::ssize(queued), "queued allocation")));
  }

 private:
  bool is_stopped() const {
    if (destination_.access_file) return false;
    const auto owner = os::Folder{destination_.folder}.owner();
    return !owner || owner->stopped;
  }

  /// While the instance or Slurm does not answer, nothing is requested and nothing let go.
  void look() {
    try {
      client_.set_deadline(os::wall_clock() + 5s);
      // In this order, a task that starts between the two is not counted both as waiting and as
      // keeping a worker busy.
      const auto workers = client_.ask(ListWorkers{});
      const auto demand = client_.ask(GetDemand{});
      if (demand.groups.empty() && has_none_) return;
      const auto pilots = slurm_.list();
      const auto moves = pool_.review(pilots, workers, demand, os::wall_clock());
      has_none_ = pilots.empty() && moves.requests == 0;
      for (const auto& notice : moves.notices) log_(notice);
      request(moves.requests);
      slurm_.cancel(moves.cancels);
      for (const auto& id : moves.cancels) log_("cancelled allocation " + id);
      release(moves.releases);
      last_problem_.clear();
    } catch (const Error& error) {
      if (std::exchange(last_problem_, error.what()) != error.what())
        log_(printable(last_problem_) + "; trying again");
    }
  }

  void request(std::int64_t count) {
    try {
      for (; count > 0; --count) {
        const auto id = slurm_.request();
        pool_.on_requested(id);
        log_("requested allocation " + id);
      }
    } catch (const Error& error) {
      log_(fmt::format("{}; asking for no other for {}", printable(error.what()),
                       duration_text(pool_.on_failure(os::wall_clock()))));
    }
  }

  /// A task may have come since the listing, so a worker goes only if it is still idle once
  /// drained.
  void release(const std::vector<std::string>& ids) {
    if (ids.empty()) return;
    std::map<std::string, std::string> by_worker;
    SetDrained drain{{}, true};
    for (const auto& id : ids) by_worker[drain.names.emplace_back(rules_.worker_of(id))] = id;
    client_.set_deadline(os::wall_clock() + 30s);
    client_.ask(drain);
    SetDrained resume;
    std::vector<std::string> idle;
    for (const auto& worker : client_.ask(ListWorkers{}).rows) {
      const auto found = by_worker.find(worker.info.name);
      if (found != by_worker.end())
        worker.tasks > 0 ? resume.names.push_back(found->first) : idle.push_back(found->second);
    }
    if (!resume.names.empty()) client_.ask(resume);
    slurm_.cancel(idle);
    for (const auto& id : idle) log_("released allocation " + id + ", whose worker was idle");
  }

  client::Client& client_;
  const client::Destination& destination_;
  SlurmPilots& slurm_;
  const provision::PoolRules& rules_;
  provision::Pool pool_;
  actors::Log log_ = actors::log_as("provision");
  bool has_none_ = false;  ///< Then Slurm need not be asked while no job waits.
  std::string last_problem_;
};

}  // namespace

int provision_command(const cli::Invocation& call) {
  if (!call.operands.empty() && !call.operands[0].starts_with('-'))
    throw InputError("unexpected " + in_quotes(call.operands[0]) +
                     ": only options of sbatch may follow, as in `-- --partition=short`");
  const auto plan = read_plan(call);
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
  const auto lock =
      destination.access_file
          ? os::Fd{}
          : os::try_lock(os::Folder{destination.folder}.locks() / ("provision-" + plan.rules.name));
  if (!destination.access_file && !lock)
    throw Error("another `rota provision` keeps the pool " + in_quotes(plan.rules.name) +
                ": give this one its own --name");
  client->set_patience(endless);
  Provisioner{*client, destination, slurm, plan.rules}.run();
  return 0;
}

}  // namespace rota::daemon
