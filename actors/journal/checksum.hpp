// The checksum by which Rota notices a changed byte in what it has stored.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace rota::actors {

/// Stored files hold its results, so the function can never change.
std::int32_t checksum_of(std::string_view bytes);

/// The content of a small file, followed by its checksum.
std::string with_checksum(std::string content);
/// The content again, or nothing if it has changed. A file without a checksum is taken as it is.
std::optional<std::string_view> checked_content(std::string_view file);

}  // namespace rota::actors
