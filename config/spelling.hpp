#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/text.hpp"

namespace rota::config {

std::string_view trimmed(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& words, std::string_view separator);

/// The known name that `typed` is most likely a slip for.
std::optional<std::string> closest(std::string_view typed, const std::vector<std::string>& known);
/// `unknown preset 'esy': did you mean 'easy'?`, or with no near name, a short list of the known.
std::string unknown_name(std::string_view kind, std::string_view typed,
                         const std::vector<std::string>& known);

std::string no_such_child(const std::string& parent_path, const std::string& name,
                          const std::vector<std::string>& names);

}  // namespace rota::config
