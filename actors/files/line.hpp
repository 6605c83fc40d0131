#pragma once

#include <map>
#include <mutex>
#include <thread>

#include "client/client.hpp"
#include "os/system.hpp"

namespace rota::actors {

/// A connection to an instance's depot, apart from the one that carries control messages, and
/// shared by any number of threads. It dials at the first request, and waits out any absence.
class DepotLine {
 public:
  using Handler = std::function<void(Message)>;

  /// At most `window` requests that carry data are under way at once. The others wait their turn.
  DepotLine(client::Destination instance, std::size_t window)
      : instance_(std::move(instance)), window_(window) {}
  DepotLine(const DepotLine&) = delete;
  DepotLine& operator=(const DepotLine&) = delete;
  ~DepotLine() { finish(); }

  /// The handler gets the reply or a `TransferFailure`, on the line's thread. Returns the request's
  /// number.
  std::uint64_t send(Message request, Handler on_reply);
  /// The request is not sent, unless it has been.
  void withdraw(std::uint64_t number);
  /// No handler is called after this.
  void finish();

 private:
  struct Request {
    std::string frame;
    Handler on_reply;
    bool carries_data = false;
    bool is_sent = false;  ///< On the present connection.
    int sendings = 0;
  };

  void serve();
  void transmit(transport::Link& link);
  void receive(Envelope& envelope);
  void answer(std::uint64_t number, Message reply);
  void fail_all(const std::string& why);

  client::Destination instance_;
  std::size_t window_;
  Address self_{Role::client, os::random_id()};
  bool connected_ = false;

  std::mutex mutex_;
  os::Fd wakeup_;
  std::thread thread_;
  std::map<std::uint64_t, Request> requests_;
  std::uint64_t last_number_ = 0;
  bool finishing_ = false;
};

}  // namespace rota::actors
