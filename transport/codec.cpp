#include "transport/codec.hpp"

namespace rota::transport {

void Encoder::Sink::write_through(const char* data, std::size_t size) {
  to_.append(buffer_.data(), std::exchange(used_, 0)).append(data, size);
}

void Encoder::Sink::make_room(std::size_t bytes) {
  // What follows a large value in its message is usually far less than that value.
  if (bytes > buffer_.size()) to_.reserve(to_.size() + 2 * bytes);
}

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

void Decoder::get(const Object& from, std::string& to) {
  if (from.type != msgpack::type::BIN) fail();
  to.assign(from.via.bin.ptr, from.via.bin.size);
}

void Decoder::get(const Object& from, CellList& to) {
  const auto& items = array_of(from);
  to = {};
  for (const auto& item : std::span{items.ptr, items.size}) {
    if (item.type != msgpack::type::BIN) fail();
    const std::string_view cell{item.via.bin.ptr, item.via.bin.size};
    if (cell.find('\0') != std::string_view::npos) fail();
    to.push_back(cell);
  }
}

void Decoder::get(const Object& from, TaskSet& to) {
  TaskSet::Packed packed;
  get(from, packed);
  auto tasks = TaskSet::unpack(std::move(packed));
  if (!tasks) fail();
  to = std::move(*tasks);
}

}  // namespace rota::transport
