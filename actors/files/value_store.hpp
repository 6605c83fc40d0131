// An instance keeps the large arguments and results of calls as files in its folder `values`.
//
// An argument arrives before the job that refers to it, so it is *pinned* meanwhile: its time of
// modification lies in the future. The cleanup after a purge removes only files that are older than
// the cleanup itself.
#pragma once

#include <stop_token>

#include "core/messages/calling.hpp"
#include "core/messages/transferring.hpp"
#include "os/fd.hpp"

namespace rota::actors {

/// An argument that is still arriving has this extension.
inline constexpr std::string_view partial_value_extension = ".part";
inline constexpr Duration longest_pin = std::chrono::hours{24};

// Any thread may call these. They throw `Error`.

ValuesPinned pin_values(const Path& folder, const PinValues& request);
void write_value(const Path& folder, const WriteValue& piece, const std::stop_token& stop);
Fetched read_value(const Path& folder, const ReadValue& request);

}  // namespace rota::actors
