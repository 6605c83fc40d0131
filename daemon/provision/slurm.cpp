#include "daemon/provision/slurm.hpp"

#include <unistd.h>

#include <sstream>

#include "config/job/job_options.hpp"
#include "config/strings.hpp"
#include "config/units.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "os/command.hpp"
#include "os/system.hpp"

namespace rota::daemon {
namespace {

/// A Slurm command that takes longer than this counts as failed.
constexpr Duration slurm_patience = std::chrono::seconds{60};

/// Joins the words into one line, each in the shell's single quotes.
std::string for_a_shell(const std::vector<std::string>& words) {
  std::string text;
  for (const auto& word : words) {
    text += text.empty() ? "'" : " '";
    for (const char letter : word)
      text += letter == '\'' ? std::string{"'\\''"} : std::string{letter};
    text += '\'';
  }
  return text;
}

/// Translates Slurm's state of a job. An unknown state counts as running, so that the allocation is
/// left alone.
provision::Pilot::Phase phase_of(const std::string& state) {
  if (state == "PENDING" || state == "CONFIGURING" || state == "RESV_DEL_HOLD" ||
      state == "SPECIAL_EXIT" || state.starts_with("REQUEUE"))
    return provision::Pilot::Phase::queued;
  if (state == "SUSPENDED" || state == "STOPPED") return provision::Pilot::Phase::suspended;
  if (state == "COMPLETING" || state == "STAGE_OUT") return provision::Pilot::Phase::ending;
  return provision::Pilot::Phase::running;
}

bool is_ordinary_wait(std::string_view reason) {
  return reason == "None" || reason == "Priority" || reason == "Resources" || reason == "Prolog";
}

/// Refuses the options with which `sbatch` would not queue exactly one worker and return. Sites add
/// options of their own, so the words are searched and not parsed.
void check_pilot_options(const std::vector<std::string>& words) {
  for (const std::string_view word : words) {
    const auto name = word.substr(0, word.starts_with("--") ? word.find('=') : 2);
    for (const char* option : {"-a", "--array", "-W", "--wait", "--wrap", "--test-only"}) {
      if (name == option)
        throw InputError(std::string{option} +
                         " cannot go to sbatch: each call must queue one worker, and return");
    }
  }
}

/// Returns the clusters that the last `-M` or `--clusters` names, or else those that the
/// environment names. The empty name stands for the local cluster.
std::set<std::string> clusters_named(const std::vector<std::string>& words) {
  auto list = os::environment_variable("SLURM_CLUSTERS")
                  .value_or(os::environment_variable("SBATCH_CLUSTERS").value_or(""));
  for (std::size_t nth = 0; nth < words.size(); ++nth) {
    const auto& word = words[nth];
    if ((word == "-M" || word == "--clusters" || word == "--cluster") && nth + 1 < words.size()) {
      list = words[++nth];
    } else if (word.starts_with("--clusters=") || word.starts_with("--cluster=")) {
      list = word.substr(word.find('=') + 1);
    } else if (word.starts_with("-M")) {
      list = word.substr(2);
    }
  }
  if (list == "all") throw InputError("name the clusters in place of `all`, as in --clusters=a,b");
  const auto names = config::split(list, ',');
  return {names.begin(), names.end()};
}

/// Returns the environment for Slurm's commands. It keeps the variables that say how to reach
/// Slurm. It drops those of an outer allocation, and any that would change what is submitted,
/// listed or cancelled.
std::vector<std::string> environment_for_slurm() {
  std::vector<std::string> environment;
  for (const char* name : {"SLURM_CLUSTERS", "SLURM_JWT", "SLURM_SACK_KEY", "SLURM_SACK_SOCKET"}) {
    if (const auto value = os::environment_variable(name))
      environment.push_back(std::string{name} + "=" + *value);
  }
  const auto submitter = config::Submitter::current();
  for (const auto variable : split_words(*submitter.environment)) {
    if (std::ranges::none_of(std::array{"SQUEUE_", "SCANCEL_", "SBATCH_WAIT=", "SBATCH_ARRAY_INX="},
                             [&](const char* prefix) { return variable.starts_with(prefix); }))
      environment.emplace_back(variable);
  }
  return environment;
}

}  // namespace

SlurmPilots::SlurmPilots(std::string job_name, const std::vector<std::string>& sbatch_options,
                         const std::vector<std::string>& worker, const std::string& prefix)
    : job_name_(std::move(job_name)),
      sbatch_{"sbatch"},
      environment_(environment_for_slurm()),
      clusters_(clusters_named(sbatch_options)),
      names_several_clusters_(clusters_.size() > 1),
      script_("#!/bin/sh\nexec " + for_a_shell(worker) + " --name " + for_a_shell({prefix}) +
              (names_several_clusters_ ? "\"$SLURM_CLUSTER_NAME\"-" : "") + "\"$SLURM_JOB_ID\"\n") {
  check_pilot_options(sbatch_options);
  sbatch_.insert(sbatch_.end(), sbatch_options.begin(), sbatch_options.end());
  // These options come last, so that no option of the user's overrides them.
  sbatch_.insert(sbatch_.end(), {"--parsable", "--job-name=" + job_name_, "--nodes=1", "--ntasks=1",
                                 "--no-requeue"});
}

std::string SlurmPilots::run_on(const std::string& cluster, std::vector<std::string> words) const {
  if (!cluster.empty()) words.insert(words.begin() + 1, "--clusters=" + cluster);
  return os::output_of(
      {.words = std::move(words), .environment = environment_, .patience = slurm_patience});
}

std::string SlurmPilots::remember(const Job& job) {
  auto id = names_several_clusters_ ? job.cluster + "-" + job.id : job.id;
  jobs_[id] = job;
  return id;
}

std::vector<provision::Pilot> SlurmPilots::list() {
  std::vector<provision::Pilot> pilots;
  jobs_.clear();
  for (const auto& cluster : clusters_) {
    const auto output =
        run_on(cluster, {"squeue", "--noheader", "--all", "--user=" + std::to_string(getuid()),
                         "--name=" + job_name_, "--sort=i", "--format=%i %T %r"});
    for (const auto line : config::split(output, '\n')) {
      std::istringstream fields{std::string{line}};
      std::string id;
      std::string state;
      std::string reason;
      // Some versions print the cluster's name in spite of `--noheader`.
      if (!(fields >> id >> state) || id == "CLUSTER:") continue;
      std::getline(fields >> std::ws, reason);
      if (!config::whole_number(id))
        throw Error("squeue printed " + in_quotes(id) + " in place of a job's id");
      const auto known = jobs_.size();
      provision::Pilot pilot{.id = remember({.cluster = cluster, .id = id}),
                             .phase = phase_of(state)};
      if (pilot.phase == provision::Pilot::Phase::queued && !is_ordinary_wait(reason))
        pilot.obstacle = reason;
      // The local cluster is listed twice once `sbatch` has given its name, so a job may be known
      // already.
      if (jobs_.size() > known) pilots.push_back(std::move(pilot));
    }
  }
  return pilots;
}

std::string SlurmPilots::request() {
  const auto output = os::output_of({.words = sbatch_,
                                     .input = script_,
                                     .environment = environment_,
                                     .patience = slurm_patience});
  // A site's wrapper may print lines of its own first. It may also choose a cluster, whose name
  // then follows the id.
  Job job;
  for (const auto line : config::split(output, '\n')) {
    const auto parts = config::split(line, ';');
    if (config::whole_number(parts[0]))
      job = {
          .cluster = parts.size() > 1 ? std::string{config::trimmed(parts[1])} : *clusters_.begin(),
          .id = std::string{parts[0]}};
  }
  if (job.id.empty())
    throw Error("sbatch printed " + in_quotes(output) + " in place of a job's id");
  clusters_.insert(job.cluster);
  return remember(job);
}

void SlurmPilots::cancel(const std::vector<std::string>& ids) const {
  for (const auto& cluster : clusters_) {
    std::vector<std::string> words{"scancel"};
    for (const auto& id : ids) {
      if (const auto& job = jobs_.at(id); job.cluster == cluster) words.push_back(job.id);
    }
    if (words.size() > 1) run_on(cluster, std::move(words));
  }
}

std::string SlurmPilots::text() const {
  return script_ + "# " + printable(for_a_shell(sbatch_)) + "\n";
}

}  // namespace rota::daemon
