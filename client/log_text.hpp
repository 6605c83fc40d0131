// Cuts what tasks have printed into lines.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace rota::client {

/// Returns the end of the text that has that many lines.
std::string_view last_lines(std::string_view text, std::size_t count);

/// Returns the lines much as a terminal would have shown them, but safe to print: without colours,
/// without what a progress bar has overwritten, and with other control characters spelled out.
std::vector<std::string> plain_lines(std::string_view text);

}  // namespace rota::client
