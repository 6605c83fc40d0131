#include "cli/provision/slurm.hpp"

#include <unistd.h>

#include <sstream>

#include "config/job_options.hpp"
#include "config/units.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "os/command.hpp"

namespace rota {
namespace {

constexpr Duration patience = std::chrono::seconds{60};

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

Pilot::Phase phase_of(const std::string& state) {
  if (state == "RUNNING") return Pilot::Phase::running;
  return state == "COMPLETING" || state == "STAGE_OUT" ? Pilot::Phase::ending
                                                       : Pilot::Phase::queued;
}

}  // namespace

SlurmPilots::SlurmPilots(std::string job_name, const std::vector<std::string>& sbatch_options,
                         const std::vector<std::string>& worker, const std::string& prefix)
    : job_name_(std::move(job_name)),
      sbatch_{"sbatch"},
      script_("#!/bin/sh\nexec " + for_a_shell(worker) + " --name " + for_a_shell({prefix}) +
              "\"$SLURM_JOB_ID\"\n") {
  sbatch_.insert(sbatch_.end(), sbatch_options.begin(), sbatch_options.end());
  // Last, so that no option of the user's undoes them.
  sbatch_.insert(sbatch_.end(), {"--parsable", "--job-name=" + job_name_, "--nodes=1", "--ntasks=1",
                                 "--no-requeue"});
  // Without an outer allocation's variables, or those that would filter what Slurm lists and
  // cancels.
  const auto submitter = Submitter::current();
  for (const auto variable : split_words(*submitter.environment)) {
    if (!variable.starts_with("SQUEUE_") && !variable.starts_with("SCANCEL_"))
      environment_.emplace_back(variable);
  }
}

std::string SlurmPilots::run(std::vector<std::string> words, const std::string& input) const {
  return output_of({std::move(words), input, environment_, patience});
}

std::vector<Pilot> SlurmPilots::list() const {
  std::istringstream lines{
      run({"squeue", "--noheader", "--all", "--user=" + std::to_string(getuid()),
           "--name=" + job_name_, "--sort=i", "--format=%i %T"})};
  std::vector<Pilot> pilots;
  for (std::string id, state; lines >> id >> state;) {
    if (!whole_number(id))
      throw Error("squeue printed " + in_quotes(id) + " in place of a job's id");
    pilots.push_back({id, phase_of(state)});
  }
  return pilots;
}

std::string SlurmPilots::request() const {
  const auto output = run(sbatch_, script_);
  // A site's wrapper may print lines of its own first, and a cluster's name may follow the id.
  std::istringstream lines{output};
  std::string id;
  for (std::string line; std::getline(lines, line);) {
    if (line = line.substr(0, line.find(';')); whole_number(line)) id = line;
  }
  if (id.empty()) throw Error("sbatch printed " + in_quotes(output) + " in place of a job's id");
  return id;
}

void SlurmPilots::cancel(const std::vector<std::string>& ids) const {
  if (ids.empty()) return;
  std::vector<std::string> words{"scancel"};
  words.insert(words.end(), ids.begin(), ids.end());
  run(std::move(words));
}

std::string SlurmPilots::text() const {
  return script_ + "# " + printable(for_a_shell(sbatch_)) + "\n";
}

}  // namespace rota
