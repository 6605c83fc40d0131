// `rota access create`, `list` and `revoke`.
#include "cli/commands/access.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/commands/commands.hpp"
#include "cli/output/json.hpp"
#include "client/keys.hpp"
#include "config/spelling.hpp"
#include "core/model/errors.hpp"

namespace rota::cli {
namespace {

KeyRole key_role_in(const config::Options& options) {
  const auto typed = options.get("role");
  if (!typed) throw InputError("--role is missing: write --role client, reader or worker");
  const auto* found = std::ranges::find(key_role_names, *typed);
  if (found == key_role_names.end()) {
    throw InputError(config::unknown_name(
        "role", *typed, std::vector<std::string>(key_role_names.begin(), key_role_names.end())));
  }
  return static_cast<KeyRole>(found - key_role_names.begin());
}

bool can_others_read_stdout() {
  struct stat facts {};
  return fstat(STDOUT_FILENO, &facts) == 0 && S_ISREG(facts.st_mode) &&
         (facts.st_mode & S_IROTH) != 0;
}

}  // namespace

int access_create_command(const Invocation& call) {
  const auto role = key_role_in(call.options);
  const auto group = call.options.get("group");
  if (group == "") throw InputError("--group needs a name");
  const auto client = connect(call.destination());
  const auto key = client::create_key(*client, call.operands[0], role, group.value_or(""));
  try {
    if (call.json()) {
      print_json(key.info, key.access_file);
    } else {
      print(key.access_file);
    }
    flush_output();
  } catch (const Error&) {
    // Nobody has the key, so its name should be free for another try.
    client::revoke_key(*client, key.info.name);
    throw;
  }
  if (can_others_read_stdout())
    warn("the file's mode lets every user read this key: run `chmod 600` on it");
  return 0;
}

int access_list_command(const Invocation& call) {
  const auto keys = client::list_keys(*connect(call.destination()));
  if (call.json()) {
    for (const auto& key : keys) print_json(key, "");
    return 0;
  }
  if (keys.empty()) {
    complain("no keys: `rota access create` makes one");
    return 0;
  }
  const auto or_dash = [](const std::string& text) { return text.empty() ? "-" : text; };
  TextTable table{{"NAME", "ROLE", "PATH", "GROUP", "MADE-BY", "CREATED"}};
  for (const auto& key : keys) {
    table.add({key.name, name_of(key.role), key.path, or_dash(key.group), or_dash(key.made_by),
               time_text(key.created)});
  }
  table.print();
  return 0;
}

int access_revoke_command(const Invocation& call) {
  const auto& name = call.operands[0];
  for (const auto& key : client::revoke_key(*connect(call.destination()), name)) {
    if (call.json()) {
      print_json(key, "");
    } else if (key.name == name) {
      complain("revoked " + key.name);
    } else {
      complain(fmt::format("revoked {}, which was made with {}", key.name, key.made_by));
    }
  }
  return 0;
}

}  // namespace rota::cli
