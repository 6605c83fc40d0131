#include "transport/codec.hpp"

namespace rota::transport {

const msgpack::object& Decoder::parse_next() {
  // Five bytes can claim an array of billions of items. No real array has more items than the
  // message has bytes.
  constexpr std::size_t deepest = 24;
  const msgpack::unpack_limit limit{bytes_.size(), 0, 0, bytes_.size(), 0, deepest};
  const auto in_place = [](msgpack::type::object_type, std::size_t, void*) { return true; };
  try {
    parsed_ = msgpack::unpack(bytes_.data(), bytes_.size(), offset_, in_place, nullptr, limit);
  } catch (const msgpack::unpack_error&) {
    fail();
  }
  return parsed_.get();
}

void Decoder::fail() { throw DecodeError("malformed data"); }

void Decoder::get(const Object& from, bool& to) {
  if (from.type != msgpack::type::BOOLEAN) fail();
  to = from.via.boolean;
}

void Decoder::get(const Object& from, std::string& to) {
  if (from.type != msgpack::type::BIN) fail();
  to.assign(from.via.bin.ptr, from.via.bin.size);
}

void Decoder::get(const Object& from, Duration& to) {
  Duration::rep count = 0;
  get(from, count);
  to = Duration{count};
}

}  // namespace rota::transport
