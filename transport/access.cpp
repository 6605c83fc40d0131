#include "transport/access.hpp"

#include <fmt/core.h>
#include <netdb.h>
#include <zmq.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <memory>
#include <set>
#include <sstream>

#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "os/encoding.hpp"
#include "os/files.hpp"

namespace rota::transport {
namespace {

constexpr std::size_t key_length = 40;

[[noreturn]] void refuse_access_file(const Path& file, std::string_view fault) {
  throw InputError(fmt::format(
      "{} is damaged or no access file ({}): copy the one that `rota start --listen` writes, or "
      "that `rota access create` prints, without changing it",
      printable(file.string()), fault));
}

/// Finds each field's name, and the word after it. People pass these files on by mail, chat and the
/// shell, so it matters neither how the lines are broken nor what other text stands around them.
os::Properties fields_in(const std::string& text, const Path& file) {
  static const std::set<std::string> names{"endpoint",   "server-key", "public-key",
                                           "secret-key", "key-path",   "key-group"};
  os::Properties fields;
  std::istringstream words{text};
  for (std::string name, value; words >> name;) {
    if (!names.contains(name) || !(words >> value)) continue;
    if (fields.try_emplace(name, value).first->second != value)
      refuse_access_file(file, "it has two different lines `" + name + "`");
  }
  return fields;
}

}  // namespace

bool is_key(const std::string& text) {
  std::array<std::uint8_t, 32> bytes{};
  return text.size() == key_length && text.find('\0') == std::string::npos &&
         zmq_z85_decode(bytes.data(), text.c_str()) != nullptr;
}

KeyPair make_key_pair() {
  std::array<char, key_length + 1> public_text{};
  std::array<char, key_length + 1> secret_text{};
  if (zmq_curve_keypair(public_text.data(), secret_text.data()) != 0) {
    throw Error("this ZeroMQ was built without CURVE, which --listen needs");
  }
  return {.public_key = public_text.data(), .secret_key = secret_text.data()};
}

std::optional<Access> read_access(const Path& file) {
  auto bytes = os::try_read_file(file);
  if (!bytes && errno != ENOENT) {
    throw InputError("cannot read the access file " + file.string() + ": " +
                     os::system_error_text());
  }
  // An empty file may be one that somebody is copying right now.
  if (!bytes || bytes->empty()) return std::nullopt;
  auto fields = fields_in(os::as_utf8(std::move(*bytes), printable(file.string())), file);
  const auto field = [&](const std::string& name, auto is_sound) {
    const auto found = fields.find(name);
    if (found == fields.end()) refuse_access_file(file, "it has no line `" + name + "`");
    if (!is_sound(found->second)) refuse_access_file(file, "its `" + name + "` is malformed");
    return found->second;
  };
  fields.try_emplace("key-path", "/");
  return Access{
      .endpoint = field("endpoint", [](const auto& text) { return text.starts_with("tcp://"); }),
      .server_key = field("server-key", is_key),
      .public_key = field("public-key", is_key),
      .secret_key = field("secret-key", is_key),
      .path = field("key-path", [](const auto& text) { return text.starts_with('/'); }),
      .group = fields["key-group"]};
}

void write_access(const Path& file, const Access& access) {
  os::write_properties(file, {{"endpoint", access.endpoint},
                              {"server-key", access.server_key},
                              {"public-key", access.public_key},
                              {"secret-key", access.secret_key}});
}

std::string access_file_text(const KeyInfo& key, const Access& access) {
  return fmt::format(
      "key-name {}\nkey-role {}\nkey-path {}\n{}"
      "endpoint {}\nserver-key {}\npublic-key {}\nsecret-key {}\n",
      key.name, name_of(key.role), key.path,
      key.group.empty() ? "" : "key-group " + key.group + "\n", access.endpoint, access.server_key,
      access.public_key, access.secret_key);
}

std::string own_address_towards(const Access& access) {
  const auto remote = HostPort::parse(access.endpoint.substr(access.endpoint.rfind('/') + 1));
  const auto host = remote.bare_host();
  const bool is_version_6 = host != remote.host;
  const addrinfo hints{.ai_family = is_version_6 ? AF_INET6 : AF_INET, .ai_socktype = SOCK_DGRAM};
  addrinfo* found = nullptr;
  if (const int error = getaddrinfo(host.c_str(), "9", &hints, &found); error != 0)
    throw Error("cannot look up " + in_quotes(host) + ": " + gai_strerror(error));
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner{found, freeaddrinfo};
  // Connecting a datagram socket only makes the kernel choose a route.
  const os::Fd probe{socket(found->ai_family, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
  sockaddr_storage own{};
  socklen_t length = sizeof own;
  if (connect(probe.get(), found->ai_addr, found->ai_addrlen) != 0 ||
      getsockname(probe.get(), reinterpret_cast<sockaddr*>(&own), &length) != 0)
    os::throw_system_error("there is no way to " + in_quotes(host));
  std::array<char, NI_MAXHOST> text{};
  getnameinfo(reinterpret_cast<sockaddr*>(&own), length, text.data(), text.size(), nullptr, 0,
              NI_NUMERICHOST);
  return is_version_6 ? "[" + std::string{text.data()} + "]" : text.data();
}

HostPort HostPort::parse(const std::string& text) {
  const auto colon = text.rfind(':');
  std::uint16_t port = 0;
  if (colon != std::string::npos && text.find_first_of(" \t\n") == std::string::npos) {
    const auto* end = text.data() + text.size();
    const auto [rest, error] = std::from_chars(text.data() + colon + 1, end, port);
    if (error == std::errc{} && rest == end) return {text.substr(0, colon), port};
  }
  throw InputError(in_quotes(text) +
                   " is not HOST:PORT: write 127.0.0.1:7000, or 0.0.0.0:0 for any "
                   "free port on every interface");
}

}  // namespace rota::transport
