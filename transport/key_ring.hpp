#pragma once

#include <map>
#include <vector>

#include "core/messages/keys.hpp"
#include "transport/access.hpp"
#include "transport/task_key.hpp"

namespace rota::transport {

/// Owns the file `DIR/keys`. It has the port's own key pair, the key with all rights, and the
/// public halves of the keys that have names. The first two are made only once for a folder, so
/// that access files outlast restarts.
///
/// Invariant: a change is durable before it takes effect, and one that throws has had none.
class KeyRing {
 public:
  static constexpr std::size_t most_keys = 10'000;

  /// Reads the file if there is one. Throws `Error` if it is damaged.
  explicit KeyRing(Path file);

  /// Makes the port's own keys, unless they exist.
  void make_own_keys();
  /// Says where the port is open. No key can be made until then.
  void set_endpoint(std::string endpoint) { own_.access.endpoint = std::move(endpoint); }
  /// Returns the content of the access file that has all rights.
  const Access& full_access() const { return own_.access; }
  const std::string& server_secret() const { return own_.server_secret; }

  /// Returns null unless a key with a name has that public half.
  const KeyInfo* find(std::string_view public_key) const;
  /// Returns the keys that have names, in the order of those.
  std::vector<KeyInfo> list() const;
  /// Adds the key, unless it is there already. Throws `InputError` if its name is taken or anything
  /// in it is malformed.
  const KeyInfo& add(KeyInfo key, const std::string& public_key);
  /// Removes the key and all that were made with it, directly or not. Returns them, that one first.
  std::vector<KeyInfo> remove(const KeyInfo& key);

  /// Returns the task key of the instance with that path, such as `/a/b`. It lasts as long as the
  /// file does, and is empty if the port's own keys have not been made.
  std::string task_key_of(const std::string& instance_path) const;
  bool accepts(const TaskKey& key) const;

 private:
  struct OwnKeys {
    std::string server_secret;
    Access access;
  };
  using ByPublicKey = std::map<std::string, KeyInfo, std::less<>>;

  void store(const OwnKeys& own, const ByPublicKey& named) const;

  Path file_;
  OwnKeys own_;
  ByPublicKey named_;
};

}  // namespace rota::transport
