#include "daemon/nest/command.hpp"

#include "actors/tree/supervisor.hpp"
#include "cli/commands/commands.hpp"
#include "cli/output/json.hpp"
#include "config/job/job_options.hpp"
#include "config/units.hpp"
#include "config/worker_options.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "daemon/commands/choose.hpp"
#include "os/system.hpp"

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
  // Long enough for its tasks' usual grace, and then for its records to reach the parent.
  if (!options.has("grace")) options.add("grace", "30s");
  auto common = config::make_template(options, config::Submitter::current());
  auto job = *common.options;
  if (job.request.each.gpus_milli % whole != 0)
    throw InputError("a child takes whole GPUs, which its own jobs may then share");
  job.child = share(Nesting{*name, choice, !command.empty()});
  common.options = share(std::move(job));
  config::Warnings warnings;
  return config::make_job(
      common, command.empty() ? std::vector<std::string>{"rota", "nest"} : command, warnings);
}

int nest_command(const cli::Invocation& call) {
  const auto& options = call.options;
  auto nested = make_child_job(
      options, choose_settings(options, options.get("preset"), std::nullopt).choice, call.operands);

  const auto client = cli::connect(call.destination());
  const auto id = cli::submit_jobs(*client, {std::move(nested)}, false);
  call.json() ? cli::print_json(id) : cli::print(JobRef{id, {}}.text() + "\n");
  cli::flush_output();
  return options.has("wait") && cli::wait_for(*client, {{id, id, {}}}).unsuccessful() > 0 ? 1 : 0;
}

int supervise_command(const cli::Invocation& call) {
  const auto& options = call.options;
  const auto text = [&](const char* name) { return options.get(name).value_or(""); };
  const auto number = [&](const char* name) {
    return static_cast<std::uint32_t>(config::parse_integer(name, text(name), 0, INT32_MAX));
  };
  const auto slice = config::parse_worker_options(options);
  const auto lifetime = slice.lifetime.value_or(endless);
  auto worker_options = options;
  worker_options.remove("lifetime");
  const auto parent = call.destination();
  const Request request{
      {slice.cpus_milli.value_or(whole), slice.mem_bytes.value_or(0), slice.gpus_milli.value_or(0),
       slice.disk_bytes.value_or(0), slice.counts.named},
      number("nodes"),
      endless,
      config::parse_duration("--grace", text("grace"))};
  actors::SupervisorSetup setup{
      {{config::parse_job_ref(text("job")).job, Path{text("path")}.filename(), text("preset"),
        request, number("attempt")},
       text("path"),
       parent.folder,
       parent.access_file.value_or("")},
      {text("preset"), text("plugin"), {}},
      number("rank"),
      config::worker_arguments(worker_options),
      call.operands,
      lifetime == endless ? endless : os::steady_time() + lifetime,
      slice.workdir};
  for (const auto& assignment : options.all("set")) {
    auto [name, value] = config::parse_pair("--set", assignment);
    setup.choice.values[name].text = std::move(value);
  }
  return setup.rank == 0 ? actors::supervise_first_rank(setup)
                         : actors::supervise_other_rank(setup);
}

}  // namespace rota::daemon
