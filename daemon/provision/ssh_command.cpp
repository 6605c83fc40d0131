#include "daemon/provision/ssh_command.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "config/strings.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "os/command.hpp"
#include "os/system.hpp"

namespace rota::daemon::ssh {
namespace {

/// Quotes the text for a login shell. A backslash and `!` stand outside the quotes, because fish
/// and csh give them a meaning inside.
std::string quoted_for_login_shell(std::string_view text) {
  std::string quoted = "'";
  for (const char letter : text) {
    if (letter == '\'' || letter == '\\' || letter == '!') {
      quoted += fmt::format("'\\{}'", letter);
    } else {
      quoted += letter;
    }
  }
  return quoted + "'";
}

/// Returns the words of `--ssh`, of which the first is a path.
std::vector<std::string> ssh_program_words(const std::string& command) {
  const auto can_run = [](const std::string& path) {
    return path.find('/') != std::string::npos && access(path.c_str(), X_OK) == 0;
  };
  if (can_run(command)) return {command};
  std::vector<std::string> words;
  for (const auto word : config::split(command, ' ')) {
    if (!word.empty()) words.emplace_back(word);
  }
  if (words.empty()) throw InputError("--ssh needs a command, such as 'ssh -F FILE'");
  if (can_run(words[0])) return words;
  const auto path = os::find_program(words[0]);
  if (!path)
    throw Error("cannot find the program " + in_quotes(words[0]) +
                ": install OpenSSH's client, or name another with --ssh");
  words[0] = *path;
  return words;
}

}  // namespace

LoginCommand::LoginCommand(const config::Options& options)
    : ssh_(ssh_program_words(options.get("ssh").value_or("ssh"))) {
  // A terminal would echo the access file.
  ssh_.insert(ssh_.end(), {"-T", "-o", "BatchMode=yes"});
  for (const auto& option : options.all("ssh-option")) {
    if (option.starts_with('-') || option.find_first_of("= ") == std::string::npos)
      throw InputError("--ssh-option " + in_quotes(option) +
                       " is not a setting of ssh_config: write one such as Port=2222");
    ssh_.insert(ssh_.end(), {"-o", option});
  }
  // ssh takes the first value of a setting, so `--ssh-option` overrides these. A master connection
  // would outlive this command.
  for (const char* option :
       {"ConnectTimeout=15", "ServerAliveInterval=10", "ControlMaster=no", "RemoteCommand=none"})
    ssh_.insert(ssh_.end(), {"-o", option});

  if (const auto path = options.get("rota")) {
    if (path->empty() || printable(*path) != *path)
      throw InputError("--rota " + in_quotes(*path) + " is empty or holds control characters");
    const std::string home = path->starts_with("~/") ? "~/" : "";
    remote_command_ =
        "exec " + home + quoted_for_login_shell(path->substr(home.size())) + " ssh-attendant";
    rota_places_ = "at " + *path;
    return;
  }
  const auto own = (os::library_folder() / "../../bin/rota").lexically_normal().string();
  remote_command_ = R"(exec sh -c '[ -x "$1" ] || set -- rota; exec "$1" ssh-attendant' sh )" +
                    quoted_for_login_shell(own);
  rota_places_ = "at " + own + " or on its PATH";
}

std::vector<std::string> LoginCommand::words_for(const std::string& host) const {
  auto words = ssh_;
  words.insert(words.end(), {host, remote_command_});
  return words;
}

std::string LoginCommand::explain_failure(const std::string& host, int status,
                                          const std::string& complaint) const {
  constexpr int cannot_execute = 126;
  constexpr int no_such_command = 127;
  constexpr int ssh_has_failed = 255;
  const auto says = [&](const char* words) { return complaint.find(words) != std::string::npos; };
  const auto cause = complaint.empty() ? fmt::format("status {}", status) : complaint;
  if (status == cannot_execute || status == no_such_command)
    return fmt::format("the host has no `rota` {} ({}): install it, or give its path with --rota",
                       rota_places_, cause);
  if (says("unknown command"))
    return "the host's `rota` is too old for `provision ssh`: install this version there, or give "
           "its path with --rota";
  if (status != ssh_has_failed) return fmt::format("the host did not run `rota` ({})", cause);
  if (says("Host key verification failed"))
    return fmt::format("ssh does not trust the host's key ({}): check it with `ssh {}`", cause,
                       host);
  if (says("Permission denied") || says("authentication failures"))
    return fmt::format("the login was refused ({}): `ssh {}` must work without a prompt", cause,
                       host);
  return fmt::format("ssh cannot connect ({})", cause);
}

}  // namespace rota::daemon::ssh
