#include "config/presets/presets.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "config/spelling.hpp"
#include "config/toml.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"

namespace rota::config {
namespace {

[[noreturn]] void fail_at(const std::string& place, const std::string& message) {
  throw InputError(place.empty() ? message : place + ": " + message);
}

std::string place_of(const Source& source, const toml::node& node) {
  return source.place(node.source().begin.line);
}

Assignment assignment_of(const Source& source, std::string_view key, const toml::node& node) {
  // A table of weights, such as `weights = { ann = 3 }`, stands for its pairs joined by commas.
  if (const auto* table = node.as_table(); table != nullptr && key == "weights") {
    std::vector<std::string> pairs;
    for (const auto& [name, value] : *table)
      pairs.push_back(std::string{name.str()} + "=" + text_of(source, name.str(), value));
    return {.text = join(pairs, ","), .place = place_of(source, node)};
  }
  if (node.is_table()) {
    fail_at(place_of(source, node),
            fmt::format("unknown table {0}: a preset is [presets.{1}], and values go "
                        "at the top or under [parameters]",
                        in_quotes(key), printable(key)));
  }
  return {.text = text_of(source, key, node), .place = place_of(source, node)};
}

/// Returns the values of a table's own keys and of the keys in its `parameters` table.
Assignments assignments_in(const Source& source, const toml::table& table) {
  Assignments values;
  const auto* nested = table.get_as<toml::table>("parameters");
  for (const auto* from : {&table, nested}) {
    if (from == nullptr) continue;
    for (const auto& [key, node] : *from) {
      if (&node != nested) values[std::string{key.str()}] = assignment_of(source, key.str(), node);
    }
  }
  return values;
}

/// Removes a key, and returns its text. The text is empty if the key is missing.
std::string take(Assignments& values, const std::string& key) {
  const auto node = values.extract(key);
  return node ? node.mapped().text : "";
}

Preset preset_of(const Source& source, const toml::node& node) {
  const auto place = place_of(source, node);
  if (!node.is_table()) fail_at(place, "a preset is a table: write [presets.NAME]");
  auto values = assignments_in(source, *node.as_table());
  Preset preset{.plugin = take(values, "plugin"),
                .extends = take(values, "extends"),
                .description = take(values, "description"),
                .place = place};
  preset.values = std::move(values);
  // The path of a user's plugin starts from the folder of the file that names it.
  if (preset.plugin.find('/') != std::string::npos || preset.plugin.ends_with(".so")) {
    const auto folder = std::filesystem::absolute(source.name()).parent_path();
    preset.plugin = (folder / preset.plugin).lexically_normal().string();
  }
  return preset;
}

/// Lowers `reservation-depth` to `queue-depth`, because a pass sees no more jobs than that.
void limit_reservation_depth(Resolved& resolved) {
  auto& values = resolved.settings.values;
  const auto queue = values.find("queue-depth");
  const auto reservations = values.find("reservation-depth");
  if (queue == values.end() || reservations == values.end() ||
      reservations->second.number <= queue->second.number) {
    return;
  }
  if (reservations->second.number != unlimited) {
    resolved.warnings.push_back(fmt::format(
        "queue-depth {0} overrides reservation-depth {1}: the effective reservation-depth is {0}",
        queue->second.text, reservations->second.text));
  }
  reservations->second = queue->second;
}

}  // namespace

Config Catalogue::read(Source source) {
  auto file = parse_toml(source);
  if (const auto* presets = file.get_as<toml::table>("presets")) {
    // toml++ sorts the keys by name, so the order of the file is restored from their lines.
    std::vector<std::pair<std::size_t, std::string>> by_line;
    for (const auto& [key, node] : *presets) {
      const std::string name{key.str()};
      if (presets_.insert_or_assign(name, preset_of(source, node)).second) {
        by_line.emplace_back(node.source().begin.line, name);
      }
    }
    std::ranges::sort(by_line);
    for (const auto& entry : by_line) names_.push_back(entry.second);
    file.erase("presets");
  }
  Config config{.values = assignments_in(source, file)};
  if (config.values.contains("preset")) config.preset = take(config.values, "preset");
  return config;
}

Choice Catalogue::choose(const std::string& name) const {
  Choice choice{.preset = name};
  std::set<std::string> seen;
  std::string place;
  auto next = name;
  do {
    const auto found = presets_.find(next);
    if (found == presets_.end()) fail_at(place, unknown_name("preset", next, names_));
    if (!seen.insert(next).second) fail_at(place, "preset " + in_quotes(next) + " extends itself");
    const auto& preset = found->second;
    if (choice.plugin.empty()) choice.plugin = preset.plugin;
    choice.values.insert(preset.values.begin(), preset.values.end());
    place = preset.place;
    next = preset.extends;
  } while (!next.empty());
  if (choice.plugin.empty())
    fail_at(place, "preset " + in_quotes(name) + " needs `plugin` or `extends`");
  return choice;
}

Resolved resolve(const Choice& choice, const plugin::Description& plugin) {
  Resolved resolved{.settings = {.preset = choice.preset, .plugin = choice.plugin},
                    .parameters = parameters_of(plugin)};
  std::vector<std::string> names;
  for (const auto& parameter : resolved.parameters) {
    names.push_back(parameter.name);
    const auto given = choice.values.find(parameter.name);
    const auto value =
        given != choice.values.end() ? given->second : Assignment{.text = parameter.default_value};
    try {
      resolved.settings.values[parameter.name] = parse_value(parameter, value.text);
    } catch (const InputError& error) {
      fail_at(value.place, error.what());
    }
  }
  for (const auto& [name, value] : choice.values) {
    if (resolved.settings.values.contains(name)) continue;
    fail_at(value.place,
            is_shared_parameter(name) || !closest(name, names)
                ? fmt::format("plugin {} does not use the parameter {}: it takes {}",
                              printable(choice.plugin), in_quotes(name), join(names, ", "))
                : unknown_name("parameter", name, names));
  }
  limit_reservation_depth(resolved);
  return resolved;
}

}  // namespace rota::config
