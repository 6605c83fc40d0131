#pragma once

#include <map>
#include <mutex>
#include <stop_token>
#include <thread>

#include "client/client.hpp"
#include "os/system.hpp"

namespace rota::actors {

/// Connects any number of threads to an instance's file server. It is separate from the connection
/// for control messages, so that those never queue behind data. It dials at the first request. If
/// the connection breaks, it waits for the instance and sends the unanswered requests again.
class FileConnection {
 public:
  using Handler = std::function<void(Message)>;

  /// At most `window` requests that carry data are under way at once. The others wait their turn.
  FileConnection(client::Destination instance, std::size_t window)
      : instance_(std::move(instance)), window_(window) {}
  FileConnection(const FileConnection&) = delete;
  FileConnection& operator=(const FileConnection&) = delete;
  ~FileConnection() { finish(); }

  /// Sends the request and returns its number. The handler gets the reply or a `TransferFailure`,
  /// on the connection's thread.
  /// A `FetchResults` goes to the queue of the instance whose path is `at`.
  std::uint64_t send(Message request, Handler on_reply, const std::string& at = {});
  /// Drops the request, unless it has been sent already.
  void withdraw(std::uint64_t number);
  /// Ends the connection's thread. No handler is called after this.
  void finish();

 private:
  struct Request {
    std::string frame;
    Role to = Role::file_server;
    Handler on_reply;
    bool carries_data = false;
    bool is_sent = false;  ///< It has been sent since the connection was last made.
    int send_count = 0;
  };

  void serve();
  void transmit(transport::Link& link);
  void receive(Envelope& envelope);
  void answer(std::uint64_t number, Message reply);
  void fail_all(const std::string& why);

  client::Destination instance_;
  std::size_t window_;
  Address self_{Role::client, os::random_id()};
  bool connected_ = false;  ///< Only the connection's thread uses it.

  std::mutex mutex_;
  os::Fd wakeup_;  ///< This eventfd wakes the connection's thread.
  std::map<std::uint64_t, Request> requests_;
  std::uint64_t last_number_ = 0;
  std::stop_source stop_source_;
  std::jthread thread_;
};

}  // namespace rota::actors
