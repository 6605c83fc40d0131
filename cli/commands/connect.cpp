// The two ways in which a command reaches the rest of Rota: as a client, or by becoming `rotad`.
#include <unistd.h>

#include "cli/commands/commands.hpp"
#include "os/process.hpp"
#include "os/system.hpp"

namespace rota::cli {

std::unique_ptr<client::Client> connect(const client::Destination& destination) {
  auto client = std::make_unique<client::Client>(destination);
  client->on_absence(
      [place = destination.text()] { complain("waiting for the instance at " + place); });
  return client;
}

int run_in_rotad(const Invocation& call) {
  auto command = call.arguments;
  command.insert(command.begin(), os::library_folder() / "rotad");
  execv(command[0].c_str(), os::c_strings(command).data());
  os::throw_system_error("cannot run " + command[0]);
}

}  // namespace rota::cli
