// Encodes every struct that has `ROTA_FIELDS` as msgpack, and decodes it again.
//
// A struct is an array of its members. A reader skips members that it does not know and leaves
// missing ones at their defaults, so a struct can grow at its end. A variant is [kind, value]. A
// `Shared<T>` is nil, [value], or the number of an earlier one in the same message.
#pragma once

#include <msgpack/object.hpp>
#include <msgpack/pack.hpp>
#include <msgpack/unpack.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <map>
#include <optional>
#include <typeindex>
#include <unordered_map>
#include <utility>
#include <variant>
#include <vector>

#include "core/model/attempt.hpp"
#include "core/model/errors.hpp"
#include "core/model/job.hpp"
#include "core/model/task_set.hpp"

namespace rota::transport {

class DecodeError : public Error {
 public:
  using Error::Error;
};

template <class T>
concept HasFields = requires(T value) { value.with_fields(0); };

/// Appends values to a string. The string is complete once the encoder is gone.
class Encoder {
 public:
  explicit Encoder(std::string& to) : sink_{to} {}

  void put(bool value) {
    if (value) {
      packer_.pack_true();
    } else {
      packer_.pack_false();
    }
  }
  void put(const std::string& value) { put_bytes(value); }
  void put(const TaskSet& tasks) { put(tasks.pack()); }
  void put(const CellList& cells) {
    // The room is made at once, because a string that grows is in memory twice while it moves.
    constexpr std::size_t most_bytes_of_a_length = 5;
    sink_.make_room(cells.bytes() + most_bytes_of_a_length * cells.size());
    packer_.pack_array(length(cells.size()));
    cells.for_each(0, cells.size(), [this](std::string_view cell) { put_bytes(cell); });
  }
  void put_bytes(std::string_view value) {
    packer_.pack_bin(length(value.size())).pack_bin_body(value.data(), length(value.size()));
  }
  void put(double value) { put(std::bit_cast<std::uint64_t>(value)); }
  void put(Duration value) { put(value.count()); }
  template <class Clock>
  void put(std::chrono::time_point<Clock, Duration> value) {
    put(value.time_since_epoch());
  }
  template <std::signed_integral T>
  [[gnu::flatten]] void put(T value) {
    packer_.pack_int64(value);
  }
  template <std::unsigned_integral T>
  [[gnu::flatten]] void put(T value) {
    packer_.pack_uint64(value);
  }
  template <class T>
    requires std::is_enum_v<T>
  void put(T value) {
    put(raw(value));
  }

  template <class T>
  void put(const std::optional<T>& value) {
    if (value) {
      put(*value);
    } else {
      packer_.pack_nil();
    }
  }
  template <class T>
  void put(const Shared<T>& value) {
    if (!value) {
      packer_.pack_nil();
    } else if (const auto [known, is_new] = shared_.try_emplace(value.get(), shared_.size());
               is_new) {
      put_all(*value);
    } else {
      put(known->second);
    }
  }
  template <class A, class B>
  void put(const std::pair<A, B>& value) {
    put_all(value.first, value.second);
  }
  template <class T>
    requires(std::ranges::sized_range<T> && !HasFields<T>)
  void put(const T& items) {
    packer_.pack_array(length(items.size()));
    for (const auto& item : items) put(item);
  }
  template <class... Kinds>
  void put(const std::variant<Kinds...>& value) {
    std::visit(
        [&](const auto& held) {
          if constexpr (HasFields<std::decay_t<decltype(held)>>) {
            put_all(value.index(), held);
          } else {
            throw Error("a local message cannot leave its process");
          }
        },
        value);
  }
  template <HasFields T>
  void put(const T& value) {
    value.with_fields([&](const auto&... members) { put_all(members...); });
  }

  template <class... T>
  void put_all(const T&... values) {
    packer_.pack_array(sizeof...(T));
    (put(values), ...);
  }

 private:
  /// Gathers the packer's writes of a few bytes each, which a string would be slow to take singly.
  class Sink {
   public:
    // NOLINTNEXTLINE(*-member-init): the buffer needs no value.
    explicit Sink(std::string& to) : to_(to) {}
    Sink(const Sink&) = delete;
    Sink& operator=(const Sink&) = delete;
    ~Sink() { to_.append(buffer_.data(), used_); }

    /// Once this is inlined, the size is mostly a constant, and the copy takes no call.
    [[gnu::always_inline]] void write(const char* data, std::size_t size) {
      if (size <= buffer_.size() - used_) {
        std::memcpy(buffer_.data() + used_, data, size);
        used_ += size;
      } else {
        write_through(data, size);
      }
    }
    void make_room(std::size_t bytes);

   private:
    void write_through(const char* data, std::size_t size);

    std::string& to_;
    std::size_t used_ = 0;
    std::array<char, 512> buffer_;
  };
  static std::uint32_t length(std::size_t size) { return static_cast<std::uint32_t>(size); }

  Sink sink_;
  msgpack::packer<Sink> packer_{sink_};
  /// This has the number of each shared value that has been written.
  std::unordered_map<const void*, std::size_t> shared_;
};

/// Reads values from bytes that nobody has checked. It throws `DecodeError` for anything but the
/// expected form.
class Decoder {
 public:
  explicit Decoder(std::string_view bytes) : bytes_(bytes) {}

  /// Reads the next value. The bytes may hold several, one after another.
  template <class T>
  void next(T& value) {
    get(parse_next(), value);
  }

 private:
  using Object = msgpack::object;

  const Object& parse_next();
  [[noreturn]] static void fail();
  static const msgpack::object_array& array_of(const Object& from, std::size_t least = 0) {
    if (from.type != msgpack::type::ARRAY || from.via.array.size < least) fail();
    return from.via.array;
  }

  static void get(const Object& from, bool& to) {
    if (from.type != msgpack::type::BOOLEAN) fail();
    to = from.via.boolean;
  }
  static void get(const Object& from, std::string& to);
  static void get(const Object& from, CellList& to);
  void get(const Object& from, TaskSet& to);
  static void get(const Object& from, double& to) {
    std::uint64_t bits = 0;
    get(from, bits);
    to = std::bit_cast<double>(bits);
  }
  static void get(const Object& from, Duration& to) {
    Duration::rep count = 0;
    get(from, count);
    to = Duration{count};
  }
  template <class Clock>
  static void get(const Object& from, std::chrono::time_point<Clock, Duration>& to) {
    Duration since_epoch{};
    get(from, since_epoch);
    to = std::chrono::time_point<Clock, Duration>{since_epoch};
  }
  template <std::integral T>
  static void get(const Object& from, T& to) {
    if (from.type == msgpack::type::POSITIVE_INTEGER && std::in_range<T>(from.via.u64)) {
      to = static_cast<T>(from.via.u64);
    } else if (from.type == msgpack::type::NEGATIVE_INTEGER && std::in_range<T>(from.via.i64)) {
      to = static_cast<T>(from.via.i64);
    } else {
      fail();
    }
  }
  template <class T>
    requires std::is_enum_v<T>
  static void get(const Object& from, T& to) {
    std::underlying_type_t<T> number{};
    get(from, number);
    to = T{number};
    // These two enums index arrays, so their range must be checked.
    if constexpr (std::is_same_v<T, State>) {
      if (to > all_states.back()) fail();
    } else if constexpr (std::is_same_v<T, Stream>) {
      if (to > Stream::err) fail();
    }
  }

  template <class T>
  void get(const Object& from, std::optional<T>& to) {
    to.reset();
    if (!from.is_nil()) get(from, to.emplace(T{}));
  }
  template <class T>
  void get(const Object& from, Shared<T>& to) {
    if (from.is_nil()) {
      to = nullptr;
    } else if (from.type == msgpack::type::POSITIVE_INTEGER) {
      if (from.via.u64 >= shared_.size() || shared_[from.via.u64].first != typeid(T)) fail();
      to = std::static_pointer_cast<const T>(shared_[from.via.u64].second);
    } else {
      auto value = std::make_shared<T>();
      shared_.emplace_back(typeid(T), value);
      get(array_of(from, 1).ptr[0], *value);
      to = std::move(value);
    }
  }
  template <class A, class B>
  void get(const Object& from, std::pair<A, B>& to) {
    get_all(array_of(from, 2), to.first, to.second);
  }
  template <class List>
    requires requires(List list) { list.emplace_back(); }
  void get(const Object& from, List& to) {
    const auto& items = array_of(from);
    to.clear();
    to.reserve(items.size);
    for (std::size_t nth = 0; nth < items.size; ++nth) get(items.ptr[nth], to.emplace_back());
  }
  template <class T, std::size_t size>
  void get(const Object& from, std::array<T, size>& to) {
    for (std::size_t nth = 0; nth < size; ++nth) get(array_of(from, size).ptr[nth], to[nth]);
  }
  template <class Key, class T, class Less>
  void get(const Object& from, std::map<Key, T, Less>& to) {
    std::vector<std::pair<Key, T>> entries;
    get(from, entries);
    to = {std::make_move_iterator(entries.begin()), std::make_move_iterator(entries.end())};
  }
  template <class... Kinds>
  void get(const Object& from, std::variant<Kinds...>& to) {
    std::size_t kind = 0;
    get(array_of(from, 2).ptr[0], kind);
    std::size_t nth = 0;
    const bool is_known = ((nth++ == kind && get_kind<Kinds>(from.via.array.ptr[1], to)) || ...);
    if (!is_known) fail();
  }
  /// Returns false for a kind that never leaves its process.
  template <class Kind, class Variant>
  bool get_kind(const Object& from, Variant& to) {
    if constexpr (HasFields<Kind>) get(from, to.template emplace<Kind>());
    return HasFields<Kind>;
  }
  template <HasFields T>
  void get(const Object& from, T& to) {
    const auto& items = array_of(from);
    to.with_fields([&](auto&... members) { get_all(items, members...); });
    if constexpr (requires { to.is_valid(); }) {
      if (!to.is_valid()) fail();
    }
  }
  template <class... T>
  void get_all([[maybe_unused]] const msgpack::object_array& items, T&... members) {
    [[maybe_unused]] std::size_t nth = 0;
    (get_if_present(items, nth++, members), ...);
  }
  template <class T>
  void get_if_present(const msgpack::object_array& items, std::size_t nth, T& member) {
    if (nth < items.size) get(items.ptr[nth], member);
  }

  std::string_view bytes_;
  std::size_t offset_ = 0;
  msgpack::object_handle parsed_;
  std::vector<std::pair<std::type_index, std::shared_ptr<const void>>> shared_;
};

template <class T>
std::string encode(const T& value) {
  std::string bytes;
  Encoder{bytes}.put(value);
  return bytes;
}

template <class T>
T decode(std::string_view bytes) {
  T value{};
  Decoder{bytes}.next(value);
  return value;
}

template <class T>
std::optional<T> try_decode(std::string_view bytes) {
  try {
    return decode<T>(bytes);
  } catch (const DecodeError&) {
    return std::nullopt;
  }
}

}  // namespace rota::transport
