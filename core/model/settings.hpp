#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <string>
#include <string_view>

#include "core/model/fields.hpp"
#include "core/model/time.hpp"

namespace rota::inline model {

/// The depth `all`.
inline constexpr std::int64_t unlimited = std::numeric_limits<std::int64_t>::max();

/// A checked value of a parameter.
struct Value {
  enum class Form : std::uint8_t { text, number, flag, ratio };

  std::string text;         ///< As a user would write it.
  std::int64_t number = 0;  ///< A count, bytes, µs, thousandths, 0 or 1, or a choice's place.
  Form form = Form::text;   ///< Its type in JSON.

  ROTA_FIELDS(text, number, form)
};

/// A preset with every parameter at its effective value.
struct Settings {
  std::string preset;
  std::string plugin;
  std::map<std::string, Value, std::less<>> values;
  std::string fault;  ///< If these stand in for a preset whose plugin has failed: what happened.

  std::int64_t number(std::string_view name, std::int64_t otherwise = 0) const {
    const auto found = values.find(name);
    return found == values.end() ? otherwise : found->second.number;
  }
  Duration duration(std::string_view name, Duration otherwise = {}) const {
    return Duration{number(name, otherwise.count())};
  }

  std::int64_t mem_overcommit_milli() const { return number("mem-overcommit", 1000); }

  ROTA_FIELDS(preset, plugin, values, fault)
};

/// A parameter's value as it was written.
struct Assignment {
  std::string text;
  std::string place;  ///< `FILE:LINE`, or empty for the command line.
  ROTA_FIELDS(text, place)
};
using Assignments = std::map<std::string, Assignment>;

/// A preset with what it extends and the user's own values folded in. An instance keeps this.
struct Choice {
  std::string preset;
  std::string plugin;
  Assignments values;
  ROTA_FIELDS(preset, plugin, values)
};

}  // namespace rota::inline model
