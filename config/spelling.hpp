// Suggests the name that a user probably meant, for messages about a name that is not known.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/strings.hpp"
#include "core/model/text.hpp"

namespace rota::config {

/// Returns the known name of which `typed` is most likely a misspelling, if any is near.
std::optional<std::string> closest(std::string_view typed, const std::vector<std::string>& known);
/// Returns a message such as `unknown preset 'esy': did you mean 'easy'?`. If no name is near, the
/// message lists the known names, provided that they are few.
std::string unknown_name(std::string_view kind, std::string_view typed,
                         const std::vector<std::string>& known);

/// Returns the message for a child's name that is not among `names`.
std::string no_such_child(const std::string& parent_path, const std::string& name,
                          const std::vector<std::string>& names);

}  // namespace rota::config
