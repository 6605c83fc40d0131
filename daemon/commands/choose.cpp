#include "daemon/commands/choose.hpp"

#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "actors/policy/actor.hpp"
#include "cli/commands/commands.hpp"
#include "cli/output/json.hpp"
#include "cli/output/terminal.hpp"
#include "config/spelling.hpp"
#include "config/units.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "os/process.hpp"
#include "os/system.hpp"

namespace rota::daemon {
namespace {

constexpr const char* default_preset = "easy";

std::optional<Path> users_presets() {
  if (const auto named = os::environment_variable("ROTA_PRESETS")) return *named;
  const auto home = os::environment_variable("HOME");
  const auto folder =
      os::environment_variable("XDG_CONFIG_HOME").value_or(home.value_or("") + "/.config");
  const auto file = Path{folder} / "rota" / "presets.toml";
  std::error_code ignored;
  return std::filesystem::exists(file, ignored) ? std::optional{file} : std::nullopt;
}

config::Config read_catalogue(const config::Options& options, config::Catalogue& catalogue) {
  catalogue.read(config::Source::read(os::library_folder() / "presets.toml"));
  if (const auto file = users_presets()) {
    const auto loose = catalogue.read(config::Source::read(*file));
    if (loose.preset || !loose.values.empty()) {
      throw InputError(
          (loose.values.empty() ? file->string() : loose.values.begin()->second.place) +
          ": this file holds only presets: put the line under [presets.NAME]");
    }
  }
  const auto file = options.get("config");
  return file ? catalogue.read(config::Source::read(*file)) : config::Config{};
}

config::Resolved try_out(const Choice& choice) {
  const auto library = actors::open_plugin(choice.plugin);
  auto resolved = config::resolve(choice, library.describe());
  library.create(resolved.settings);
  return resolved;
}

/// A user's plugin is first tried in a child, in case it crashes or hangs. This process may have no
/// other threads than ZeroMQ's, which hold no lock that a plugin needs.
config::Resolved check(const Choice& choice) {
  constexpr unsigned patience_s = 10;
  constexpr int survived = 113;
  if (choice.plugin.find('/') == std::string::npos) return try_out(choice);
  cli::flush_output();
  const pid_t child = fork();
  if (child < 0) os::throw_system_error("cannot try the plugin");
  if (child == 0) {
    std::ignore = std::signal(SIGALRM, SIG_DFL);
    alarm(patience_s);
    try {
      try_out(choice);
    } catch (...) {
      std::_Exit(survived);  // The parent meets the same error, and reports it.
    }
    std::_Exit(survived);
  }
  int ending = 0;
  waitpid(child, &ending, 0);
  if (os::exit_code_of(ending) == survived) return try_out(choice);
  const int signal = WIFSIGNALED(ending) ? WTERMSIG(ending) : 0;
  const auto what = signal != 0 ? fmt::format("crashes ({})", strsignal(signal)) : "exits";
  throw InputError(fmt::format("plugin {} {} as it is loaded", printable(choice.plugin),
                               signal == SIGALRM ? "hangs" : what));
}

}  // namespace

Chosen choose_settings(const config::Options& options, std::optional<std::string> preset,
                       const std::optional<Choice>& earlier) {
  config::Catalogue catalogue;
  const auto config = read_catalogue(options, catalogue);
  if (!preset) preset = config.preset;
  Chosen chosen;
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
  for (const auto& [name, value] : config.values) choice.values[name] = value;
  for (const auto& assignment : options.all("set")) {
    const auto [name, value] = config::parse_pair("--set", assignment);
    choice.values[std::string{config::trimmed(name)}] = {value, {}};
  }
  try {
    chosen.resolved = check(choice);
  } catch (const InputError& error) {
    if (preset || !earlier || options.has("set")) throw;
    throw InputError(std::string{error.what()} +
                     " (that is the stored choice: `--preset easy` replaces it)");
  }
  for (const auto& warning : chosen.resolved.warnings) cli::warn(warning);
  return chosen;
}

std::string unnamed_preset(const config::Options& options) {
  config::Catalogue catalogue;
  return read_catalogue(options, catalogue).preset.value_or(default_preset);
}

Choice choice_of(const Settings& settings) {
  Choice choice{settings.preset, settings.plugin, {}};
  for (const auto& [name, value] : settings.values) choice.values[name].text = value.text;
  return choice;
}

int preset_use_command(const cli::Invocation& call) {
  const auto earlier = choice_of(cli::connect(call.destination())->ask(GetStatus{}).settings);
  const auto chosen = choose_settings(call.options, call.operands[0], earlier);
  const auto& settings = chosen.resolved.settings;
  cli::connect(call.destination())->ask(UsePreset{chosen.choice, settings});
  call.json() ? cli::print_json(settings, chosen.description)
              : cli::complain("switched to preset " + settings.preset);
  return 0;
}

int preset_list_command(const cli::Invocation& call) {
  config::Catalogue catalogue;
  read_catalogue(call.options, catalogue);
  cli::TextTable table{{"PRESET", "PLUGIN", "SETTINGS", "FOR"}};
  int status = 0;
  for (const auto& name : catalogue.names()) {
    try {
      const auto choice = catalogue.choose(name);
      const auto settings = check(choice).settings;
      std::vector<std::string> values;
      for (const auto& [key, value] : choice.values) values.push_back(key + "=" + value.text);
      const auto& description = catalogue.at(name).description;
      call.json() ? cli::print_json(settings, description)
                  : table.add({name, choice.plugin, config::join(values, " "), description});
    } catch (const InputError& error) {
      cli::complain(error.what());
      status = cli::bad_input_status;
    }
  }
  if (!call.json()) table.print();
  return status;
}

int preset_show_command(const cli::Invocation& call) {
  const auto chosen = choose_settings(call.options, call.operands[0], std::nullopt);
  const auto& settings = chosen.resolved.settings;
  if (call.json()) {
    cli::print_json(settings, chosen.description);
    return 0;
  }
  cli::TextTable head;
  head.add(
      {"Preset", settings.preset + (chosen.description.empty() ? "" : ": " + chosen.description)});
  head.add({"Plugin", settings.plugin});
  head.print();
  cli::print("\n");
  cli::TextTable table{{"PARAMETER", "VALUE", "MEANING"}};
  for (const auto& parameter : chosen.resolved.parameters) {
    table.add(
        {parameter.name, settings.values.at(parameter.name).text,
         parameter.meaning +
             (parameter.choices.empty() ? "" : ": " + config::join(parameter.choices, ", "))});
  }
  table.print();
  return 0;
}

}  // namespace rota::daemon
