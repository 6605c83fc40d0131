// `rota submit`.
#include <algorithm>

#include "cli/commands/commands.hpp"
#include "cli/commands/selection.hpp"
#include "cli/output/json.hpp"
#include "cli/output/terminal.hpp"
#include "client/submit.hpp"
#include "config/job/job_files.hpp"
#include "core/model/errors.hpp"

namespace rota::cli {
namespace {

std::vector<NewJob> read_jobs(const Invocation& call, config::Warnings& warnings) {
  const auto file = call.options.get("file");
  const auto commands = call.options.get("commands");
  const auto sources = std::ranges::count(
      std::array{file.has_value(), commands.has_value(), !call.operands.empty()}, true);
  if (sources == 0)
    throw InputError("no command was given: write `rota submit [OPTIONS] -- COMMAND...`");
  if (sources > 1) throw InputError("give only one of a command, --file and --commands");
  const auto submitter = config::Submitter::current();
  if (file) {
    // The options are checked by themselves, so that a bad one is not blamed on the file's first
    // line.
    auto common = call.options;
    for (const char* name : {"each-line", "each-row", "null", "param", "warn", "resume-on-timeout"})
      common.remove(name);
    config::make_template(common, submitter);
    return config::read_job_file(config::Source::read(*file), call.options, submitter, warnings);
  }
  const auto common = config::make_template(call.options, submitter);
  if (commands) return config::read_command_file(config::Source::read(*commands), common, warnings);
  if (common.is_empty()) return {};
  return {config::make_job(common, call.operands, warnings)};
}

}  // namespace

JobId submit_jobs(client::Client& client, std::vector<NewJob> jobs, bool must_fit) {
  return client::submit(client, std::move(jobs),
                        must_fit ? client::IfTooLarge::refuse : client::IfTooLarge::wait, warn);
}

int submit_command(const Invocation& call) {
  config::Warnings warnings;
  auto jobs = read_jobs(with_plain_dependencies(call), warnings);
  for (const auto& warning : warnings) warn(warning);
  const auto count = jobs.size();
  if (count == 0) {
    warn("the input is empty, so nothing was submitted");
    return 0;
  }
  const auto client = connect(call.destination());
  const auto first = submit_jobs(*client, std::move(jobs), false);
  const JobId last{raw(first) + count - 1};
  for (auto id = raw(first); id <= raw(last); ++id) {
    if (call.json()) {
      print_json(JobId{id});
    } else {
      print(std::to_string(id) + "\n");
    }
  }
  flush_output();
  if (!call.options.has("wait")) return 0;
  return wait_for(*client, {{.first = first, .last = last}}).unsuccessful() > 0 ? 1 : 0;
}

}  // namespace rota::cli
