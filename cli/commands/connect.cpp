// The two ways in which a command reaches the rest of Rota: as a client, or by becoming another
// of its programs.
#include <unistd.h>

#include "cli/command_specs.hpp"
#include "cli/commands/commands.hpp"
#include "client/stopped_instance.hpp"
#include "os/process.hpp"
#include "os/system.hpp"

namespace rota::cli {

namespace {

[[noreturn]] void hand_over_to(const char* program, const Invocation& call) {
  auto command = call.arguments;
  command.insert(command.begin(), os::library_folder() / program);
  execv(command[0].c_str(), os::c_strings(command).data());
  os::throw_system_error("cannot run " + command[0]);
}

}  // namespace

std::unique_ptr<client::Client> connect(const client::Destination& destination) {
  auto client = std::make_unique<client::Client>(destination);
  client->on_absence(
      [place = destination.text()] { complain("waiting for the instance at " + place); });
  return client;
}

int run_in_rotad(const Invocation& call) { hand_over_to("rotad", call); }

int top_command(const Invocation& call) { hand_over_to("rota-top", call); }

bool needs_rotad(const Invocation& call) {
  const auto& spec = not_null(find_command(call.command));
  return &spec.handler == &run_in_rotad ||
         (spec.reads_history && client::has_only_records(call.destination()));
}

}  // namespace rota::cli
