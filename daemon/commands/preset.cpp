// `rota preset list`, `show` and `use` show the presets and switch a running instance to another.
#include "cli/commands/commands.hpp"
#include "cli/output/json.hpp"
#include "cli/output/terminal.hpp"
#include "config/strings.hpp"
#include "core/model/errors.hpp"
#include "daemon/choose_settings.hpp"
#include "daemon/commands/commands.hpp"

namespace rota::daemon {

int preset_use_command(const cli::Invocation& call) {
  const auto earlier = choice_of(cli::connect(call.destination())->ask(GetStatus{}).settings);
  const auto chosen = choose_settings(call.options, call.operands[0], earlier);
  const auto& settings = chosen.resolved.settings;
  cli::connect(call.destination())->ask(UsePreset{chosen.choice, settings});
  if (call.json()) {
    cli::print_json(settings, chosen.description);
  } else {
    cli::complain("switched to preset " + settings.preset);
  }
  return 0;
}

int preset_list_command(const cli::Invocation& call) {
  const auto catalogue = read_presets(call.options).catalogue;
  cli::TextTable table{{"PRESET", "PLUGIN", "SETTINGS", "FOR"}};
  int status = 0;
  for (const auto& name : catalogue.names()) {
    try {
      const auto choice = catalogue.choose(name);
      const auto settings = check_choice(choice).settings;
      std::vector<std::string> values;
      for (const auto& [key, value] : choice.values) values.push_back(key + "=" + value.text);
      const auto& description = catalogue.at(name).description;
      if (call.json()) {
        cli::print_json(settings, description);
      } else {
        table.add({name, choice.plugin, config::join(values, " "), description});
      }
    } catch (const InputError& error) {
      // One broken preset does not hide the others.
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
        {parameter.name, existing(settings.values, parameter.name).text,
         parameter.meaning +
             (parameter.choices.empty() ? "" : ": " + config::join(parameter.choices, ", "))});
  }
  table.print();
  return 0;
}

int preset_names_command(const cli::Invocation& /*call*/) {
  const auto catalogue = built_in_presets();
  for (const auto& name : catalogue.names()) cli::print(name + "\n");
  return 0;
}

}  // namespace rota::daemon
