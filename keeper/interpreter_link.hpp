#pragma once

#include <poll.h>

#include <optional>

#include "core/messages/launching.hpp"
#include "os/fd.hpp"

namespace rota::keeper {

/// An interpreter inherits its end of the link as this descriptor.
inline constexpr int interpreter_descriptor = 3;

/// Holds what an interpreter says when a call has ended.
struct CallReply {
  std::int32_t exit_code = 0;
  bool may_stay = false;  ///< The interpreter can take another call.
  Duration cpu_time{};    ///< The interpreter and its children have used this much in all.
  std::int64_t peak_mem_bytes = 0;  ///< This is the kernel's figure for the interpreter's life.
  std::string message;
  Payload value;  ///< It has no bytes if the interpreter cannot run calls at all.
};

/// Owns a keeper's end of the socket to its interpreter, and never blocks. Each message is a count,
/// that many lengths, and that many parts. python/rota/_interpreter/link.py is the other end.
/// Invariant: at most one call is unanswered.
class InterpreterLink {
 public:
  explicit InterpreterLink(os::Fd socket) : socket_(std::move(socket)) {}

  /// The interpreter writes large results in `result_folder`.
  void send(const CallSpawn& call, const std::string& result_folder);
  pollfd wanted_events() const;
  /// Returns the reply once it is whole. Nonsense closes the link.
  std::optional<CallReply> on_poll(const pollfd& watched);
  /// Returns a reply that an interpreter has left behind as it exited.
  std::optional<CallReply> read_last_reply();
  /// Tells the interpreter to exit.
  void close() { socket_.close(); }
  bool is_open() const { return static_cast<bool>(socket_); }

 private:
  void write_some();
  std::optional<CallReply> take_reply();

  os::Fd socket_;
  bool has_sent_setup_ = false;
  std::string unsent_;
  std::size_t sent_bytes_ = 0;  ///< So much at the front of `unsent_` has gone already.
  std::string received_;
};

}  // namespace rota::keeper
