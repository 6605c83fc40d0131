// These tests cover programs of different versions.
#include <zmq_addon.hpp>

#include "os/folder.hpp"
#include "tests/e2e/fixture.hpp"
#include "transport/codec.hpp"
#include "transport/key_ring.hpp"
#include "transport/sockets.hpp"
#include "transport/wire.hpp"

namespace rota::test {
namespace {

/// The earliest releases send only these members of the header.
struct EarlyHeader {
  std::uint32_t version = 0;
  Address from;
  Address to;
  std::uint64_t request = 0;
  ROTA_FIELDS(version, from, to, request)
};

class Versions : public Program {
 protected:
  /// Returns a connection to the instance, which is named as every release names it.
  zmq::socket_t connect_as(const Address& self) {
    auto socket = transport::make_socket(context_, zmq::socket_type::dealer);
    socket.set(zmq::sockopt::routing_id, transport::routing_id(self));
    socket.set(zmq::sockopt::rcvtimeo, 40'000);
    socket.connect(os::Folder{path() / "instance"}.endpoint());
    return socket;
  }
  static Message exchange(zmq::socket_t& socket, const std::string& frame) {
    socket.send(zmq::buffer(frame));
    zmq::message_t reply;
    while (reply.empty()) {
      if (!socket.recv(reply)) throw Error("no reply came");
    }
    return transport::from_frame(reply.to_string_view()).message;
  }

  zmq::context_t context_;
  const std::string own_ =
      "Rota " + transport::release() + " (protocol " + std::to_string(protocol_version) + ")";
};

TEST_F(Versions, EveryComponentShowsItsOwn) {
  ok("rota start");
  const auto release = transport::release();
  EXPECT_EQ(ok("rota --version"), "rota " + release);
  EXPECT_EQ(status()["version"], release);
  EXPECT_EQ(ok("rota status | grep Version | xargs"), "Version " + release);
  EXPECT_EQ(lines("workers").at(0)["version"], release);
  EXPECT_THAT(ok("rota workers"), Not(HasSubstr("version")));

  const WorkerInfo other{
      .id = WorkerId{1}, .name = "other", .capacity = {whole}, .version = "9.8.7"};
  const auto self = Address::of(other.id);
  auto socket = connect_as(self);
  EXPECT_TRUE(is_one_of<Welcome>(
      exchange(socket, transport::to_frame({self, {Role::resource}, 0, Hello{1, other}}))));
  // A worker is welcomed at once, and is listed only when the journal holds its registration.
  await("the other worker to be listed", [&] { return lines("workers").size() == 2; });
  EXPECT_THAT(ok("rota workers | grep ^other"), HasSubstr("version 9.8.7"));
}

TEST_F(Versions, TheInstanceRefusesAPeerOfAnotherProtocol) {
  ok("rota start --no-worker");
  const std::string unknown_message = "\x92\xcd\x03\xe7\x90";
  for (const auto role : {Role::client, Role::worker, Role::child}) {
    const Address self{role, 5};
    auto socket = connect_as(self);
    const auto refusal_of = [&](const auto& header) {
      return std::get<Failure>(exchange(socket, transport::encode(header) + unknown_message))
          .message;
    };
    EXPECT_THAT(
        refusal_of(transport::Header{.version = 99'001, .from = self, .release = "9.8.7"}),
        AllOf(HasSubstr("the instance runs " + own_), HasSubstr("is Rota 9.8.7 (protocol 99001)"),
              HasSubstr("use the instance's version")));
    EXPECT_THAT(refusal_of(EarlyHeader{.version = 3, .from = self}),
                HasSubstr("an earlier Rota (protocol 3)"));
  }
  EXPECT_THAT(read("instance/log"), HasSubstr("refused Rota 9.8.7"));
  EXPECT_EQ(status()["dropped"], 0);
}

TEST_F(Versions, AClientAndAWorkerLeaveAnInstanceOfAnotherProtocol) {
  // This socket does what the hub of the earliest releases does.
  ok("rota start --no-worker --listen 127.0.0.1:0; rota stop");
  const transport::KeyRing keys{path() / "instance/keys"};
  auto hub = transport::make_socket(context_, zmq::socket_type::router);
  hub.set(zmq::sockopt::curve_server, true);
  hub.set(zmq::sockopt::curve_secretkey, keys.server_secret());
  hub.set(zmq::sockopt::rcvtimeo, 40'000);
  hub.bind("tcp://127.0.0.1:0");
  auto access = keys.full_access();
  access.endpoint = hub.get(zmq::sockopt::last_endpoint);
  transport::write_access(path() / "old", access);

  for (const std::string command : {"status", "worker"}) {
    auto& program = in_background("exec rota --access old " + command, command + ".log");
    std::vector<zmq::message_t> parts;
    ASSERT_TRUE(zmq::recv_multipart(hub, std::back_inserter(parts)));
    const auto header = transport::decode<EarlyHeader>(parts.at(1).to_string_view());
    // That hub answers only a sender whose connection is named after it.
    ASSERT_EQ(parts[0].to_string(), transport::routing_id(header.from));
    const auto refusal = transport::encode(EarlyHeader{3, header.to, header.from, header.request}) +
                         transport::encode(MessageKinds{Failure{"no"}});
    zmq::send_multipart(
        hub, std::array{zmq::const_buffer{parts[0].data(), parts[0].size()}, zmq::buffer(refusal)});
    EXPECT_EQ(program.wait(), 1);
    EXPECT_THAT(
        read(command + ".log"),
        HasSubstr("the instance runs an earlier Rota (protocol 3) and this program is " + own_));
  }
}

}  // namespace
}  // namespace rota::test
