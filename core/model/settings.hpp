#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <string>
#include <string_view>

#include "core/model/fields.hpp"
#include "core/model/time.hpp"

namespace rota::inline model {

/// This is the value of a depth of `all`.
inline constexpr std::int64_t unlimited = std::numeric_limits<std::int64_t>::max();

/// Holds a parameter's value, which has been checked.
struct Value {
  enum class Form : std::uint8_t { text, number, flag, ratio };

  std::string text;  ///< This is the value as a user would write it.
  /// This is a count, bytes, microseconds, thousandths, 0 or 1 for a flag, or the place of a choice
  /// in its list.
  std::int64_t number = 0;
  Form form = Form::text;  ///< This decides the value's type in JSON.

  ROTA_FIELDS(text, number, form)
};

/// Holds a preset with every parameter at its effective value.
struct Settings {
  std::string preset;
  std::string plugin;
  std::map<std::string, Value, std::less<>> values;
  /// If these settings stand in for a preset whose plugin has failed, this says what happened.
  std::string fault;

  std::int64_t number(std::string_view name, std::int64_t otherwise = 0) const {
    const auto found = values.find(name);
    return found == values.end() ? otherwise : found->second.number;
  }
  Duration duration(std::string_view name, Duration otherwise = {}) const {
    return Duration{number(name, otherwise.count())};
  }

  /// A built-in plugin has a name, and a user's plugin a path.
  bool has_users_plugin() const { return plugin.find('/') != std::string::npos; }
  std::int64_t mem_overcommit_milli() const { return number("mem-overcommit", 1000); }
  Duration worker_timeout() const { return duration("worker-timeout", std::chrono::minutes{1}); }

  ROTA_FIELDS(preset, plugin, values, fault)
};

/// Holds a parameter's value as it was written.
struct Assignment {
  std::string text;
  std::string place;  ///< This is `FILE:LINE`, or empty for the command line.
  ROTA_FIELDS(text, place)
};
using Assignments = std::map<std::string, Assignment>;

/// Holds the preset that a user has chosen, with the values that it inherits and the user's own. An
/// instance stores this.
struct Choice {
  std::string preset;
  std::string plugin;
  Assignments values;
  ROTA_FIELDS(preset, plugin, values)
};

}  // namespace rota::inline model
