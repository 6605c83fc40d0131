// The checksum by which Rota notices a changed byte in what it has stored.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace rota::actors {

/// Stored files hold this function's results, so it must never change.
std::int32_t checksum_of(std::string_view bytes);

/// Returns the content of a small file, followed by a line with its checksum.
std::string with_checksum(std::string content);
/// Returns the content without that line, or nothing if the content has changed. A file without a
/// checksum, as the first release wrote them, is accepted as it is.
std::optional<std::string> checked_content(std::string file);

}  // namespace rota::actors
