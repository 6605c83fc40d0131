// Holds what the readers of TOML files share. Every failure is an `InputError` that names the line.
// This is only a header, so that `rota_config` does not link to toml++.
#pragma once

#include <fmt/core.h>
#include <toml++/toml.h>

#include "config/source.hpp"
#include "config/toml_depth.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"

namespace rota::config {

inline toml::table parse_toml(Source& source) {
  constexpr std::size_t most_bytes = std::size_t{64} << 20U;
  if (source.bytes().size() > most_bytes)
    throw InputError(source.name() + " is over " + size_text(most_bytes) +
                     ", too large for a TOML file");
  check_toml_depth(source.as_text());
  try {
    return toml::parse(source.bytes());
  } catch (const toml::parse_error& error) {
    source.fail(error.source().begin.line, printable(error.description()));
  }
}

/// Returns the value as it would be written on the command line.
inline std::string text_of(const Source& source, std::string_view key, const toml::node& node) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* integer = node.as_integer()) return std::to_string(integer->get());
  if (const auto* real = node.as_floating_point()) return fmt::format("{}", real->get());
  if (const auto* flag = node.as_boolean()) return flag->get() ? "true" : "false";
  source.fail(node.source().begin.line,
              in_quotes(key) + " takes text in quotes, a number, true or false");
}

}  // namespace rota::config
