// Decides what the holder of a key may send. The root's hub asks this of every frame that comes
// over TCP, and every descendant is reached through that hub, so no actor needs to know of keys.
#pragma once

#include "core/messages/message.hpp"
#include "core/model/errors.hpp"
#include "transport/key_ring.hpp"

namespace rota::transport {

/// A key does not allow something. The text is for its holder.
class Refusal : public Error {
 public:
  using Error::Error;
};

inline constexpr const char* revocation_text =
    "the key in this access file has been revoked: ask for a new one, which `rota access create` "
    "makes";

/// Says whether `path` names the instance `top` or a descendant. Both begin at the root.
bool is_within(const std::string& path, const std::string& top);

/// Holds what the sender of one frame may do. It is valid until the key ring changes. Each check
/// throws a `Refusal` if it fails.
class Rights {
 public:
  /// Makes the rights of the local socket, which are all that there are.
  Rights() = default;
  /// Looks up the key of a TCP connection. Throws a `Refusal` if it has been revoked, or if the
  /// task key is wrong.
  Rights(const KeyRing& keys, std::string_view public_key, const std::optional<TaskKey>& task_key);

  bool are_all() const { return key_ == nullptr && !task_path_; }
  /// Returns the holder's key, or null for a holder of all rights and for a task.
  const KeyInfo* key() const { return key_; }

  /// Checks that the holder may send from that address.
  void check_sender(const Address& from) const;
  /// Checks the right that a client's request needs, and that its instance is within reach.
  void check_request(const Envelope& envelope) const;
  void check_reach(const std::string& path) const;
  /// Checks that the holder may make or revoke that key.
  void check_power_over(const KeyInfo& other) const;

 private:
  KeyRole role() const { return key_ != nullptr ? key_->role : KeyRole::client; }
  bool has(Right right) const;
  void check_request_to(const std::string& path, const Message& request) const;
  /// Returns the subject of a refusal, such as `the key 'ann'`.
  std::string subject() const;
  /// Throws a refusal that says what the key is good for.
  [[noreturn]] void refuse() const;

  const KeyInfo* key_ = nullptr;
  std::optional<std::string> task_path_;
};

}  // namespace rota::transport
