#pragma once

#include <string>

namespace rota::os {

/// Drops a byte order mark, and turns the UTF-16 that follows one into UTF-8. Throws an
/// `InputError` with the file's name if that fails.
std::string as_utf8(std::string bytes, const std::string& name);

}  // namespace rota::os
