#include "daemon/nest/child_job.hpp"

#include "config/job/job_options.hpp"
#include "config/job/share_options.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"

namespace rota::daemon {

NewJob make_child_job(config::Options options, const Choice& choice,
                      const std::vector<std::string>& command) {
  const auto name = options.get("name");
  if (!name)
    throw InputError("--name is missing: write `rota nest --name NAME [OPTIONS] [-- COMMAND...]`");
  if (!Nesting::is_name(*name))
    throw InputError(
        "--name " + in_quotes(*name) +
        " must begin with a letter, and have at most 64 letters, digits, '.', '-' and '_'");
  // The default leaves time for the usual grace of the child's tasks, and of its own children's.
  if (!options.has("grace")) options.add("grace", "30s");
  auto common = config::make_template(options, config::Submitter::current());
  auto job = *common.options;
  if (job.request.each.gpus_milli % whole != 0)
    throw InputError("a child takes whole GPUs, which its own jobs may then share");
  const auto policy_place = options.get("policy-on").value_or("head");
  if (policy_place != "head" && policy_place != "worker")
    throw InputError("--policy-on " + in_quotes(policy_place) + " must be head or worker");
  Nesting nesting{
      .name = *name,
      .choice = choice,
      .has_command = !command.empty(),
      .has_policy_on_worker = policy_place == "worker",
      .keeps_preset = !options.has("preset") && !options.has("set") && !options.has("config")};
  if (config::has_share_options(options)) {
    nesting.elasticity = config::with_share_options({}, options);
    job.request.each = {.cpus_milli = 1};  // The job itself holds next to nothing.
  }
  job.child = share(std::move(nesting));
  common.options = share(std::move(job));
  config::Warnings warnings;
  return config::make_job(
      common, command.empty() ? std::vector<std::string>{"rota", "nest"} : command, warnings);
}

}  // namespace rota::daemon
