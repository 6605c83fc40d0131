#pragma once

#include <sodium.h>

#include <string>
#include <string_view>

namespace rota::transport {

/// Computes the digest of some content, which is BLAKE2b of 256 bits.
class Digester {
 public:
  Digester();
  void add(std::string_view bytes);
  std::string finish();

  static std::string of(std::string_view bytes);

 private:
  crypto_generichash_state state_{};
};

}  // namespace rota::transport
