#include "config/presets/parameters.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "config/spelling.hpp"
#include "config/units.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"

namespace rota::config {
namespace {

using namespace std::chrono_literals;
using Type = Parameter::Type;

constexpr std::int64_t in_us(Duration length) { return length.count(); }

/// Returns the parameters that any plugin may read, if it lists them in `uses`.
const std::vector<Parameter>& shared_parameters() {
  static const std::vector<Parameter> parameters{
      {.name = "queue-depth",
       .type = Type::depth,
       .default_value = "1000",
       .meaning = "A pass stops when this many jobs are left waiting",
       .least = 1},
      {.name = "reservation-depth",
       .type = Type::depth,
       .default_value = "all",
       .meaning = "How many waiting jobs get a reservation",
       .least = 1},
      {.name = "max-wait",
       .type = Type::limit,
       .default_value = "1h",
       .meaning = "A job that has waited this long gets a reservation"}};
  return parameters;
}

/// Returns the parameters that Rota itself applies, whichever plugin is loaded.
const std::vector<Parameter>& host_parameters() {
  static const std::vector<Parameter> parameters{
      {.name = "batch-window",
       .type = Type::duration,
       .default_value = "0s",
       .meaning = "Least time between passes",
       .most = in_us(1h)},
      {.name = "placement",
       .type = Type::choice,
       .default_value = "first-fit",
       .meaning = "Which of the fitting workers is chosen",
       .choices = {"first-fit", "best-fit", "spread", "random"}},
      {.name = "mem-overcommit",
       .type = Type::ratio,
       .default_value = "1",
       .meaning = "A factor on each worker's memory",
       .least = whole / 10,
       .most = 100 * whole},
      {.name = "disk-share",
       .type = Type::ratio,
       .default_value = "0.5",
       .meaning = "A factor on the disk that --size guesses, to leave the cache room",
       .most = whole}};
  return parameters;
}

/// Returns the parameters that belong to the instance and not to its preset.
const std::vector<Parameter>& instance_settings() {
  static const std::vector<Parameter> parameters{
      {.name = "worker-timeout",
       .type = Type::duration,
       .default_value = "60s",
       .meaning = "Silence after which a worker is lost",
       .least = in_us(100ms)},
      {.name = "plugin-timeout",
       .type = Type::duration,
       .default_value = "10s",
       .meaning = "With --split, a pass this long counts as hung",
       .least = in_us(500ms)},
      {.name = "output-limit",
       .type = Type::size,
       .default_value = "64M",
       .meaning = "Output kept of each stream of each task"}};
  return parameters;
}

bool has(const std::vector<Parameter>& parameters, std::string_view name) {
  return std::ranges::find(parameters, name, &Parameter::name) != parameters.end();
}

/// Returns the value, or throws if it is outside the parameter's range. `show` writes a bound for
/// the message.
Value in_range(const Parameter& parameter, std::string_view text, std::int64_t number,
               std::string (*show)(std::int64_t)) {
  if (number < parameter.least || number > parameter.most) {
    const bool low = number < parameter.least;
    throw InputError(fmt::format("{} {} is too {}: the {} is {}", parameter.name, printable(text),
                                 low ? "small" : "large", low ? "least" : "most",
                                 show(low ? parameter.least : parameter.most)));
  }
  return {.text = std::string{text}, .number = number};
}

Value parse_number(const Parameter& parameter, std::string_view text) {
  const auto number = parse_integer(parameter.name, text, parameter.least, parameter.most);
  return {.text = std::to_string(number), .number = number, .form = Value::Form::number};
}

Value parse_choice(const Parameter& parameter, const std::vector<std::string>& choices,
                   std::string_view text) {
  const auto found = std::ranges::find(choices, lower_case(text), lower_case);
  if (found == choices.end())
    throw InputError(unknown_name(parameter.name + " value", text, choices));
  return {.text = *found,
          .number = found - choices.begin(),
          .form = parameter.type == Type::flag ? Value::Form::flag : Value::Form::text};
}

}  // namespace

std::vector<Parameter> parameters_of(const plugin::Description& plugin) {
  std::vector<Parameter> parameters;
  std::ranges::copy_if(
      shared_parameters(), std::back_inserter(parameters),
      [&](const auto& parameter) { return std::ranges::count(plugin.uses, parameter.name) > 0; });
  for (const auto& name : plugin.uses) {
    if (is_shared_parameter(name)) continue;
    throw InputError(
        "the plugin uses " + in_quotes(name) +
        ", but only queue-depth, reservation-depth and max-wait are shared: its own parameters "
        "go in `declares`");
  }
  for (const auto* more : {&plugin.declares, &host_parameters(), &instance_settings()}) {
    for (const auto& parameter : *more) {
      if (has(parameters, parameter.name))
        throw InputError("the plugin declares the parameter " + in_quotes(parameter.name) +
                         ", but that name is taken");
      parameters.push_back(parameter);
    }
  }
  return parameters;
}

bool is_shared_parameter(std::string_view name) { return has(shared_parameters(), name); }

bool is_instance_setting(std::string_view name) { return has(instance_settings(), name); }

Value parse_value(const Parameter& parameter, std::string_view text) {
  text = trimmed(text);
  switch (parameter.type) {
    case Type::count: return parse_number(parameter, text);
    case Type::depth:
      if (lower_case(text) == "all") return {.text = "all", .number = unlimited};
      try {
        return parse_number(parameter, text);
      } catch (const InputError& error) {
        throw InputError(std::string{error.what()} + ", or all");
      }
    case Type::ratio: {
      const auto milli =
          in_range(parameter, text, parse_milli(parameter.name, text), milli_text).number;
      return {.text = milli_text(milli), .number = milli, .form = Value::Form::ratio};
    }
    case Type::limit:
      if (lower_case(text) == "never") return {.text = "never", .number = endless.count()};
      try {
        parse_duration(parameter.name, text);
      } catch (const InputError& error) {
        throw InputError(std::string{error.what()} + ", or never");
      }
      [[fallthrough]];
    case Type::duration:
      return in_range(parameter, text, parse_duration(parameter.name, text).count(),
                      [](std::int64_t number) { return duration_text(Duration{number}); });
    case Type::size: return in_range(parameter, text, parse_size(parameter.name, text), size_text);
    case Type::flag: return parse_choice(parameter, {"false", "true"}, text);
    case Type::text: return {.text = std::string{text}};
    case Type::choice: break;
  }
  return parse_choice(parameter, parameter.choices, text);
}

}  // namespace rota::config
