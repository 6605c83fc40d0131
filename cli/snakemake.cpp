#include "cli/snakemake.hpp"

#include <fmt/core.h>

#include "cli/slurm/commands.hpp"
#include "cli/verbs.hpp"
#include "config/job_options.hpp"
#include "config/slurm/script.hpp"
#include "config/snakemake_job.hpp"
#include "config/units.hpp"
#include "core/model/errors.hpp"

namespace rota {
namespace {

/// Any failure would end the whole workflow, so this waits for an instance that has ever run.
std::unique_ptr<Client> connect_patiently(const Destination& destination) {
  if (!destination.access_file && !Folder{destination.folder}.owner()) return connect(destination);
  auto client = std::make_unique<Client>(destination, Client::Waits::for_ever);
  client->on_absence([place = destination.text()] {
    complain("waiting for the instance at " + place + ": `rota start` resumes it");
  });
  return client;
}

}  // namespace

int snakemake_submit_command(const Invocation& call) {
  const auto& path = call.operands[0];
  auto script = read_script(path);
  check_script(path, script);
  auto common = make_template(options_of_snakemake_job(path, script), Submitter::current());
  auto options = *common.options;
  options.script = share(std::move(script));
  common.options = share(std::move(options));
  Warnings warnings;
  const auto id = submit_jobs(*connect_patiently(call.destination()),
                              {make_job(common, {path}, warnings)}, false);
  print(fmt::format("{}\n", raw(id)));
  return 0;
}

int snakemake_status_command(const Invocation& call) {
  const Wait question{parse_targets(call.operands)};
  const auto client = connect_patiently(call.destination());
  try {
    const auto tasks = client->ask<Tally>(question).tasks;
    print(tasks.unfinished() > 0                                     ? "running\n"
          : tasks[State::completed] > 0 && tasks.unsuccessful() == 0 ? "success\n"
                                                                     : "failed\n");
  } catch (const InputError&) {
    print("failed\n");  // It was purged, or is another instance's.
  }
  return 0;
}

}  // namespace rota
