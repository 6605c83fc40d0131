// Turns an envelope into one frame, and back. A frame is a header, which is all that the hub reads
// in order to forward it, and then the message.
#pragma once

#include <string>
#include <string_view>

#include "core/messages/message.hpp"
#include "transport/task_key.hpp"
#include "transport/versions.hpp"

namespace rota::transport {

inline constexpr std::size_t max_frame_bytes = std::size_t{1} << 30U;

/// Every protocol must be able to read the header of every other, in order to refuse it. So the
/// header may only grow at its end.
struct Header {
  std::uint32_t version = protocol_version;
  Address from;
  Address to;
  std::uint64_t request = 0;
  std::string release;  ///< This is the sender's. The earliest releases leave it out.
  /// No message follows. The connection `from` only says that it serves the address `to`.
  bool is_introduction = false;
  std::optional<TaskKey> task_key;
  ROTA_FIELDS(version, from, to, request, release, is_introduction, task_key)
};

/// Throws `Error` if the frame would be too large.
std::string to_frame(const Envelope& envelope, const std::optional<TaskKey>& task_key = {});
/// Returns the frame by which a connection tells the hub whose it is.
std::string introduction(const Address& connection, const Address& self);
/// This and `from_frame` throw `Error` if the frame is malformed.
Header header_of(std::string_view frame);
Envelope from_frame(std::string_view frame);

}  // namespace rota::transport
