#include "transport/digester.hpp"

#include "core/model/errors.hpp"

namespace rota::transport {

Digester::Digester() {
  // `sodium_init` picks the fastest instructions that this CPU has.
  static const bool is_ready = sodium_init() >= 0;
  if (!is_ready) throw Error("cannot initialise libsodium");
  crypto_generichash_init(&state_, nullptr, 0, crypto_generichash_BYTES);
}

void Digester::add(std::string_view bytes) {
  crypto_generichash_update(&state_, reinterpret_cast<const unsigned char*>(bytes.data()),
                            bytes.size());
}

std::string Digester::finish() {
  std::string digest(crypto_generichash_BYTES, 0);
  crypto_generichash_final(&state_, reinterpret_cast<unsigned char*>(digest.data()), digest.size());
  return digest;
}

std::string Digester::of(std::string_view bytes) {
  Digester digester;
  digester.add(bytes);
  return digester.finish();
}

}  // namespace rota::transport
