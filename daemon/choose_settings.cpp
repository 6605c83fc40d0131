#include "daemon/choose_settings.hpp"

#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "actors/policy/actor.hpp"
#include "cli/output/terminal.hpp"
#include "config/strings.hpp"
#include "config/units.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "os/process.hpp"
#include "os/system.hpp"

namespace rota::daemon {
namespace {

constexpr const char* default_preset = "easy";

/// Returns the path of the user's own presets, if there is such a file or `ROTA_PRESETS` names one.
std::optional<Path> users_presets_file() {
  if (const auto named = os::environment_variable("ROTA_PRESETS")) return *named;
  const auto home = os::environment_variable("HOME");
  const auto folder =
      os::environment_variable("XDG_CONFIG_HOME").value_or(home.value_or("") + "/.config");
  const auto file = Path{folder} / "rota" / "presets.toml";
  std::error_code ignored;
  return std::filesystem::exists(file, ignored) ? std::optional{file} : std::nullopt;
}

/// Adds the user's own presets. Unlike a `--config` file, their file may hold nothing else.
void read_users_presets(const Path& file, config::Catalogue& catalogue) {
  const auto rest = catalogue.read(config::Source::read(file));
  if (!rest.preset && rest.values.empty()) return;
  const auto place = rest.values.empty() ? file.string() : rest.values.begin()->second.place;
  throw InputError(place + ": this file holds only presets: put the line under [presets.NAME]");
}

/// Resolves the choice, and makes one policy with its settings, which the plugin may refuse.
config::Resolved load_and_resolve(const Choice& choice) {
  const auto library = actors::open_plugin(choice.plugin);
  auto resolved = config::resolve(choice, library.describe());
  library.create(resolved.settings);
  return resolved;
}

/// Loads the plugin in a child process, and throws if it crashes, hangs or exits there. This
/// process may have no other threads than ZeroMQ's, which hold no lock that a plugin needs.
void check_that_plugin_loads(const Choice& choice) {
  constexpr unsigned patience_s = 10;
  constexpr int survived = 113;
  cli::flush_output();
  const pid_t child = fork();
  if (child < 0) os::throw_system_error("cannot try the plugin");
  if (child == 0) {
    std::ignore = std::signal(SIGALRM, SIG_DFL);
    alarm(patience_s);
    try {
      load_and_resolve(choice);
    } catch (...) {
      // The parent meets the same error when it loads the plugin, and reports it.
      std::_Exit(survived);
    }
    std::_Exit(survived);
  }
  int wait_status = 0;
  waitpid(child, &wait_status, 0);
  if (os::exit_code_of(wait_status) == survived) return;
  const int signal = WIFSIGNALED(wait_status) ? WTERMSIG(wait_status) : 0;
  const auto what = signal != 0 ? fmt::format("crashes ({})", strsignal(signal)) : "exits";
  throw InputError(fmt::format("plugin {} {} as it is loaded", printable(choice.plugin),
                               signal == SIGALRM ? "hangs" : what));
}

}  // namespace

config::Catalogue built_in_presets() {
  config::Catalogue catalogue;
  catalogue.read(config::Source::read(os::library_folder() / "presets.toml"));
  return catalogue;
}

KnownPresets read_presets(const config::Options& options) {
  KnownPresets known{.catalogue = built_in_presets()};
  if (const auto file = users_presets_file()) read_users_presets(*file, known.catalogue);
  if (const auto file = options.get("config"))
    known.config_file = known.catalogue.read(config::Source::read(*file));
  return known;
}

config::Resolved check_choice(const Choice& choice) {
  const bool is_users_plugin = choice.plugin.find('/') != std::string::npos;
  if (is_users_plugin) check_that_plugin_loads(choice);
  return load_and_resolve(choice);
}

ChosenSettings choose_settings(const config::Options& options, std::optional<std::string> preset,
                               const std::optional<Choice>& earlier) {
  const auto [catalogue, config_file] = read_presets(options);
  if (!preset) preset = config_file.preset;
  ChosenSettings chosen;
  auto& choice = chosen.choice;
  if (!preset && earlier) {
    choice = *earlier;
  } else {
    choice = catalogue.choose(preset.value_or(default_preset));
    chosen.description = catalogue.at(choice.preset).description;
    for (const auto& entry : earlier ? earlier->values : Assignments{}) {
      if (config::is_instance_setting(entry.first)) choice.values.insert(entry);
    }
  }
  for (const auto& [name, value] : config_file.values) choice.values[name] = value;
  for (const auto& assignment : options.all("set")) {
    const auto [name, value] = config::parse_pair("--set", assignment);
    choice.values[std::string{config::trimmed(name)}] = {.text = value};
  }
  try {
    chosen.resolved = check_choice(choice);
  } catch (const InputError& error) {
    if (preset || !earlier || options.has("set")) throw;
    throw InputError(std::string{error.what()} +
                     " (that is the stored choice: `--preset easy` replaces it)");
  }
  for (const auto& warning : chosen.resolved.warnings) cli::warn(warning);
  return chosen;
}

std::string implied_preset(const config::Options& options) {
  return read_presets(options).config_file.preset.value_or(default_preset);
}

Choice choice_of(const Settings& settings) {
  Choice choice{.preset = settings.preset, .plugin = settings.plugin};
  for (const auto& [name, value] : settings.values) choice.values[name].text = value.text;
  return choice;
}

}  // namespace rota::daemon
