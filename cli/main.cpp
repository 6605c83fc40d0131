// `rota` stays small, so that it starts quickly. What needs the actors or the plugins is in
// `rotad`.
#include <unistd.h>

#include <map>

#include "cli/commands/commands.hpp"
#include "cli/commands/manual.hpp"
#include "cli/commands/resize.hpp"
#include "cli/commands/snakemake.hpp"
#include "cli/commands/tree.hpp"
#include "cli/slurm/commands.hpp"
#include "os/process.hpp"
#include "os/system.hpp"

namespace rota::cli {
namespace {

[[noreturn]] void become_rotad(const Invocation& call) {
  auto command = call.arguments;
  command.insert(command.begin(), os::library_folder() / "rotad");
  execv(command[0].c_str(), os::c_strings(command).data());
  os::throw_system_error("cannot run " + command[0]);
}

int slurm_path_command(const Invocation& /*call*/) {
  print((os::library_folder() / "slurm").string() + "\n");
  return 0;
}

int snakemake_profile_command(const Invocation& /*call*/) {
  print((os::library_folder() / "snakemake").string() + "\n");
  return 0;
}

int dispatch(const Invocation& call) {
  static const std::map<std::string, int (*)(const Invocation&)> commands{
      {"submit", submit_command},
      {"run", run_command},
      {"jobs", jobs_command},
      {"show", show_command},
      {"logs", logs_command},
      {"wait", wait_command},
      {"stop", stop_command},
      {"status", status_command},
      {"instances", instances_command},
      {"workers", workers_command},
      {"why", why_command},
      {"purge", purge_command},
      {"tree", tree_command},
      {"resize", resize_command},
      {"manual", manual_command},
      {"complete", complete_command},
      {"slurm-path", slurm_path_command},
      {"snakemake profile", snakemake_profile_command},
      {"snakemake submit", snakemake_submit_command},
      {"snakemake status", snakemake_status_command}};
  static const std::map<std::string, Verb> verbs{{"cancel", Verb::cancel},
                                                 {"hold", Verb::hold},
                                                 {"release", Verb::release},
                                                 {"retry", Verb::retry},
                                                 {"update", Verb::update}};
  if (const auto found = commands.find(call.command); found != commands.end())
    return found->second(call);
  if (const auto found = verbs.find(call.command); found != verbs.end())
    return control_command(call, found->second);
  if (call.command == "drain" || call.command == "resume")
    return drain_command(call, call.command == "drain");
  if (call.command == "start" && !call.options.has("foreground")) return start_command(call);
  become_rotad(call);
}

}  // namespace
}  // namespace rota::cli

int main(int argc, char** argv) {
  const auto status = rota::cli::run_as_slurm(argc, argv);
  return status ? *status : rota::cli::run_program(argc, argv, rota::cli::dispatch);
}
