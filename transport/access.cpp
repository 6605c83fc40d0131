#include "transport/access.hpp"

#include <netdb.h>
#include <zmq.h>

#include <array>
#include <cerrno>
#include <charconv>
#include <memory>

#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "os/files.hpp"

namespace rota::transport {
namespace {

constexpr std::size_t key_length = 40;

bool is_key(const std::string& text) {
  std::array<std::uint8_t, 32> bytes{};
  return text.size() == key_length && zmq_z85_decode(bytes.data(), text.c_str()) != nullptr;
}

Access access_in(os::Properties& properties, const Path& file) {
  Access access{properties["endpoint"], properties["server-key"], properties["public-key"],
                properties["secret-key"]};
  if (!is_key(access.server_key) || !is_key(access.public_key) || !is_key(access.secret_key)) {
    throw InputError(
        file.string() +
        " is damaged or no access file: copy the one that `rota start --listen` writes");
  }
  return access;
}

os::Properties properties_of(const Access& access) {
  return {{"endpoint", access.endpoint},
          {"server-key", access.server_key},
          {"public-key", access.public_key},
          {"secret-key", access.secret_key}};
}

void make_key_pair(std::string& public_key, std::string& secret_key) {
  std::array<char, key_length + 1> public_text{};
  std::array<char, key_length + 1> secret_text{};
  if (zmq_curve_keypair(public_text.data(), secret_text.data()) != 0) {
    throw Error("this ZeroMQ was built without CURVE, which --listen needs");
  }
  public_key = public_text.data();
  secret_key = secret_text.data();
}

}  // namespace

std::optional<Access> read_access(const Path& file) {
  auto properties = os::read_properties(file);
  if (!properties && errno != ENOENT) {
    throw InputError("cannot read the access file " + file.string() + ": " +
                     os::system_error_text());
  }
  // An empty file may be one that somebody is copying right now.
  if (!properties || properties->empty()) return std::nullopt;
  auto access = access_in(*properties, file);
  if (!access.endpoint.starts_with("tcp://"))
    throw InputError(file.string() + " names no endpoint");
  return access;
}

void write_access(const Path& file, const Access& access) {
  os::write_properties(file, properties_of(access));
}

Keys load_or_make_keys(const Path& file) {
  if (auto stored = os::read_properties(file))
    return {(*stored)["server-secret"], access_in(*stored, file)};
  Keys keys;
  make_key_pair(keys.access.server_key, keys.server_secret);
  make_key_pair(keys.access.public_key, keys.access.secret_key);
  auto properties = properties_of(keys.access);
  properties["server-secret"] = keys.server_secret;
  os::write_properties(file, properties);
  return keys;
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
