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

/// A plugin reads these, if it says so.
const std::vector<Parameter>& offered() {
  static const std::vector<Parameter> parameters{
      {"queue-depth", Type::depth, "1000", "A pass stops when this many jobs are left waiting", 1},
      {"reservation-depth", Type::depth, "all", "How many waiting jobs get a reservation", 1},
      {"max-wait", Type::limit, "1h", "A job that has waited this long gets a reservation"}};
  return parameters;
}

/// Rota applies these around any plugin.
const std::vector<Parameter>& applied() {
  static const std::vector<Parameter> parameters{
      {"batch-window", Type::duration, "0s", "Least time between passes", 0, in_us(1h)},
      {"placement",
       Type::choice,
       "first-fit",
       "Which of the fitting workers is chosen",
       0,
       plugin::all,
       {"first-fit", "best-fit", "spread", "random"}},
      {"mem-overcommit", Type::ratio, "1", "A factor on each worker's memory", whole / 10,
       100 * whole},
      {"disk-share", Type::ratio, "0.5",
       "A factor on the disk that --size guesses, to leave the cache room", 0, whole}};
  return parameters;
}

const std::vector<Parameter>& instance_settings() {
  static const std::vector<Parameter> parameters{
      {"worker-timeout", Type::duration, "60s", "Silence after which a worker is lost",
       in_us(100ms)},
      {"plugin-timeout", Type::duration, "10s", "With --split, a pass this long counts as hung",
       in_us(500ms)},
      {"output-limit", Type::size, "64M", "Output kept of each stream of each task"}};
  return parameters;
}

bool has(const std::vector<Parameter>& parameters, std::string_view name) {
  return std::ranges::find(parameters, name, &Parameter::name) != parameters.end();
}

Value in_range(const Parameter& parameter, std::string_view text, std::int64_t number,
               std::string (*show)(std::int64_t)) {
  if (number < parameter.least || number > parameter.most) {
    const bool low = number < parameter.least;
    throw InputError(fmt::format("{} {} is too {}: the {} is {}", parameter.name, printable(text),
                                 low ? "small" : "large", low ? "least" : "most",
                                 show(low ? parameter.least : parameter.most)));
  }
  return {std::string{text}, number};
}

Value parse_number(const Parameter& parameter, std::string_view text) {
  const auto number = parse_integer(parameter.name, text, parameter.least, parameter.most);
  return {std::to_string(number), number, Value::Form::number};
}

Value parse_choice(const Parameter& parameter, const std::vector<std::string>& choices,
                   std::string_view text) {
  const auto found = std::ranges::find(choices, lower_case(text), lower_case);
  if (found == choices.end())
    throw InputError(unknown_name(parameter.name + " value", text, choices));
  return {*found, found - choices.begin(),
          parameter.type == Type::flag ? Value::Form::flag : Value::Form::text};
}

}  // namespace

std::vector<Parameter> parameters_of(const plugin::Description& plugin) {
  std::vector<Parameter> parameters;
  std::ranges::copy_if(offered(), std::back_inserter(parameters), [&](const auto& parameter) {
    return std::ranges::count(plugin.uses, parameter.name) > 0;
  });
  for (const auto& name : plugin.uses) {
    if (has(offered(), name)) continue;
    throw InputError(
        "the plugin uses " + in_quotes(name) +
        ", but only queue-depth, reservation-depth and max-wait are shared: its own parameters "
        "go in `declares`");
  }
  for (const auto* more : {&plugin.declares, &applied(), &instance_settings()}) {
    for (const auto& parameter : *more) {
      if (has(parameters, parameter.name))
        throw InputError("the plugin declares the parameter " + in_quotes(parameter.name) +
                         ", but that name is taken");
      parameters.push_back(parameter);
    }
  }
  return parameters;
}

bool is_shared_parameter(std::string_view name) { return has(offered(), name); }

bool is_instance_setting(std::string_view name) { return has(instance_settings(), name); }

Value parse_value(const Parameter& parameter, std::string_view text) {
  text = trimmed(text);
  switch (parameter.type) {
    case Type::count: return parse_number(parameter, text);
    case Type::depth:
      if (lower_case(text) == "all") return {"all", unlimited};
      try {
        return parse_number(parameter, text);
      } catch (const InputError& error) {
        throw InputError(std::string{error.what()} + ", or all");
      }
    case Type::ratio: {
      const auto milli =
          in_range(parameter, text, parse_milli(parameter.name, text), milli_text).number;
      return {milli_text(milli), milli, Value::Form::ratio};
    }
    case Type::limit:
      if (lower_case(text) == "never") return {"never", endless.count()};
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
    case Type::text: return {std::string{text}};
    case Type::choice: break;
  }
  return parse_choice(parameter, parameter.choices, text);
}

}  // namespace rota::config
