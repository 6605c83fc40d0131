// Cuts text into parts and joins it again.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace rota::config {

/// Returns the text without the spaces, tabs and line breaks at its ends.
std::string_view trimmed(std::string_view text);
/// Returns the parts between the separators. Unlike `std::views::split`, it returns one empty part
/// for an empty text, so there always is a first part.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(const std::vector<std::string>& words, std::string_view separator);

}  // namespace rota::config
