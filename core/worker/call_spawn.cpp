#include "core/worker/call_spawn.hpp"

#include <functional>

namespace rota::worker {
namespace {

/// Returns a hash of all that a running interpreter cannot change for its next call, but for the
/// names of its GPUs. A successor learns those only when it starts.
std::uint64_t kind_of_interpreter(const Spawn& spawn, const JobOptions& options) {
  const auto& calls = *options.calls;
  std::uint64_t kind = calls.executor;
  const auto add_number = [&](std::uint64_t number) {
    constexpr std::uint64_t odd_multiplier = 0x9e3779b97f4a7c15;
    kind = (kind ^ number ^ (kind >> 29U)) * odd_multiplier;
  };
  const auto add = [&](const std::string& text) { add_number(std::hash<std::string>{}(text)); };
  for (const auto* text : {&spawn.command, &spawn.environment, &spawn.cwd, &calls.setup->bytes})
    add(*text);
  for (const auto& value : calls.setup->stored) add(value.digest);
  for (const auto& [resource, limit] : spawn.limits) {
    add_number(static_cast<std::uint64_t>(resource));
    add_number(limit);
  }
  add_number(spawn.umask);
  add_number(static_cast<std::uint64_t>(spawn.request.each.gpus_milli));
  add_number(spawn.request.pin ? 1 : 0);
  add_number(spawn.mem_limit_bytes > 0 ? 1 : 0);
  // These two say whether the interpreter may have had to make do with another folder or Python.
  add_number(options.process.cwd.empty() ? 1 : 0);
  add_number(calls.states_python ? 1 : 0);
  return kind | 1U;
}

}  // namespace

void describe_call(const Launch& launch, Words variables, const Hardware& hardware,
                   const Welcome& instance, Spawn& spawn) {
  const auto& options = *launch.program.options;
  const auto& origin = options.origin;
  spawn.command =
      launch.program.command + join_words({hardware.interpreter_script, options.calls->version});
  spawn.call = share(CallSpawn{.kind = kind_of_interpreter(spawn, options),
                               .calls = options.calls,
                               .arguments = launch.program.arguments->at(0),
                               .variables = std::move(variables),
                               .home = {.path = origin ? origin->path : instance.path,
                                        .folder = origin ? origin->folder : instance.folder,
                                        .job = origin ? origin->job : launch.attempt.task.job,
                                        .attempt = {launch.attempt.id, hardware.instance},
                                        .grace = spawn.request.grace},
                               .may_leave_folder = options.process.cwd.empty(),
                               .worker_disk_bytes = hardware.info.capacity.disk_bytes});
}

}  // namespace rota::worker
