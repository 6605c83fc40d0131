// The commands that the profile in `deploy/snakemake` calls, and those that print where other tools
// find Rota's files.
#include <fmt/core.h>

#include "cli/commands/commands.hpp"
#include "cli/commands/script.hpp"
#include "cli/commands/selection.hpp"
#include "config/job/job_options.hpp"
#include "config/job/snakemake_job.hpp"
#include "config/slurm/script.hpp"
#include "config/units.hpp"
#include "core/model/errors.hpp"
#include "os/system.hpp"

namespace rota::cli {
namespace {

/// Any failure would end the whole workflow, so this client waits for ever for an instance that has
/// ever run.
std::unique_ptr<client::Client> connect_patiently(const client::Destination& destination) {
  if (!destination.access_file && !os::Folder{destination.folder}.owner())
    return connect(destination);
  auto client = std::make_unique<client::Client>(destination, client::Client::Waits::for_ever);
  client->on_absence([place = destination.text()] {
    complain("waiting for the instance at " + place + ": `rota start` resumes it");
  });
  return client;
}

const char* snakemake_state(const Counts& tasks) {
  if (tasks.unfinished() > 0) return "running\n";
  return tasks[State::completed] > 0 && tasks.unsuccessful() == 0 ? "success\n" : "failed\n";
}

}  // namespace

int slurm_path_command(const Invocation& /*call*/) {
  print((os::library_folder() / "slurm").string() + "\n");
  return 0;
}

int snakemake_profile_command(const Invocation& /*call*/) {
  print((os::library_folder() / "snakemake").string() + "\n");
  return 0;
}

int snakemake_submit_command(const Invocation& call) {
  const auto& path = call.operands[0];
  auto script = read_script(path);
  config::check_script(path, script);
  auto common = config::make_template(config::options_of_snakemake_job(path, script),
                                      config::Submitter::current());
  auto options = *common.options;
  options.process.script = share(std::move(script));
  common.options = share(std::move(options));
  config::Warnings warnings;
  const auto id = submit_jobs(*connect_patiently(call.destination()),
                              {config::make_job(common, {path}, warnings)}, false);
  print(fmt::format("{}\n", raw(id)));
  return 0;
}

int snakemake_status_command(const Invocation& call) {
  const auto selector = parse_selector(call.operands);
  const auto client = connect_patiently(call.destination());
  try {
    print(snakemake_state(
        client->ask(Wait{.targets = client::choose_tasks(*client, selector)}).tasks));
  } catch (const InputError&) {
    print("failed\n");  // The job was purged, or is another instance's.
  }
  return 0;
}

}  // namespace rota::cli
