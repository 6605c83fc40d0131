// Turns an envelope into one frame, and back. A frame is a header, which is all that the hub reads
// in order to forward it, and then the message.
#pragma once

#include <string>
#include <string_view>

#include "core/messages/message.hpp"

namespace rota::transport {

inline constexpr std::size_t max_frame_bytes = std::size_t{1} << 30U;

struct Header {
  std::uint32_t version = protocol_version;
  Address from;
  Address to;
  std::uint64_t request = 0;
  ROTA_FIELDS(version, from, to, request)
};

/// Throws `Error` if the frame would be too large.
std::string to_frame(const Envelope& envelope);
/// This and `from_frame` throw `Error` if the frame is malformed.
Header header_of(std::string_view frame);
Envelope from_frame(std::string_view frame);

}  // namespace rota::transport
