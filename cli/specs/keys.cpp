// The commands that make, list and revoke keys.
#include "cli/commands/access.hpp"
#include "cli/specs/groups.hpp"

namespace rota::cli {

CommandSpecs key_commands() {
  const char* group = "Keys";
  return {
      {.name = "access create",
       .handler = access_create_command,
       .group = group,
       .summary = "Print a new access file for the instance and those below it",
       .example = "rota --at /team access create ann --role client >ann.access",
       .options = {{"role", "client|reader|worker",
                    "Whether its holder may use the instance, only look, or join as a worker"},
                   {"group", "G", "The group to which its holder belongs"}},
       .operands = "NAME"},
      {.name = "access list",
       .handler = access_list_command,
       .group = group,
       .summary = "List the keys of the instance and those below it",
       .example = "rota access list"},
      {.name = "access revoke",
       .handler = access_revoke_command,
       .group = group,
       .summary = "Cut off a key's holders at once, and revoke the keys that they have made",
       .example = "rota access revoke ann",
       .operands = "NAME",
       .destroys_work = true},
  };
}

}  // namespace rota::cli
