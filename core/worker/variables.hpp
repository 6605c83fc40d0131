// These functions read an environment, which is `Words` of the form `NAME=VALUE`.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>

#include "core/model/job.hpp"

namespace rota::worker {

inline std::string_view variable_name(std::string_view variable) {
  return variable.substr(0, variable.find('='));
}

/// Returns the variable's value, which points into `environment`.
inline std::optional<std::string_view> find_variable(std::string_view environment,
                                                     std::string_view name) {
  for (const auto variable : split_words(environment)) {
    if (variable.size() > name.size() && variable_name(variable) == name)
      return variable.substr(name.size() + 1);
  }
  return std::nullopt;
}

/// Programs expect the folders that these variables name to exist.
inline constexpr std::array<std::string_view, 7> temporary_folder_variables{
    "TMPDIR",         "TMP", "TEMP", "TEMPDIR", "APPTAINER_TMPDIR", "SINGULARITY_TMPDIR",
    "XDG_RUNTIME_DIR"};

inline bool names_temporary_folder(std::string_view name) {
  return std::ranges::count(temporary_folder_variables, name) > 0;
}

}  // namespace rota::worker
