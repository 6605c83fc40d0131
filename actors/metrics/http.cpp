#include "actors/metrics/http.hpp"

#include <httplib.h>
#include <poll.h>

#include <semaphore>

namespace rota::actors {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr auto request_timeout = 1s;
constexpr auto exchange_timeout = 30s;

/// Makes the server accept no more connections while it holds a few, so that scrapers cannot use up
/// the process's descriptors.
class BoundedTaskQueue : public httplib::TaskQueue {
 public:
  void enqueue(std::function<void()> serve) override {
    room_.acquire();
    pool_.enqueue([this, serve = std::move(serve)] {
      serve();
      room_.release();
    });
  }
  void shutdown() override { pool_.shutdown(); }

 private:
  static constexpr std::ptrdiff_t most_connections = 4;
  std::counting_semaphore<most_connections> room_{most_connections};
  httplib::ThreadPool pool_{most_connections};
};

/// A connection whose timeouts count from its start. The library's own timeouts are for each read
/// and write, so a slow peer could stay for ever.
class DeadlineStream : public httplib::Stream {
 public:
  explicit DeadlineStream(int socket) : socket_(socket) {}

  bool is_readable() const override {
    return request_bytes_left_ > 0 && is_ready(POLLIN, request_timeout);
  }
  bool is_writable() const override { return is_ready(POLLOUT, exchange_timeout); }
  ssize_t read(char* bytes, std::size_t size) override {
    const auto count = is_readable() ? recv(socket_, bytes, size, MSG_DONTWAIT) : -1;
    request_bytes_left_ -= count;
    return count;
  }
  ssize_t write(const char* bytes, std::size_t size) override {
    return is_writable() ? send(socket_, bytes, size, MSG_DONTWAIT | MSG_NOSIGNAL) : -1;
  }
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  int socket() const override { return socket_; }

 private:
  bool is_ready(short event, Clock::duration timeout) const {
    const auto left = opened_ + timeout - Clock::now();
    pollfd watched{socket_, event};
    return left > 0s && poll(&watched, 1, static_cast<int>(left / 1ms) + 1) > 0;
  }

  int socket_;
  Clock::time_point opened_ = Clock::now();
  ssize_t request_bytes_left_ = 16384;
};

/// Serves one request on each connection, through a `DeadlineStream`.
class DeadlineServer : public httplib::Server {
  bool process_and_close_socket(int socket) override {
    DeadlineStream stream{socket};
    bool closed = false;
    const bool served = process_request(stream, true, closed, nullptr);
    close(socket);
    return served;
  }
};

class Server : public HttpServer {
 public:
  explicit Server(const Handler& handler) {
    http_.new_task_queue = [] { return new BoundedTaskQueue; };
    // The library's default would let a second instance share the port, and half of the scrapes.
    http_.set_socket_options([](int socket) {
      const int yes = 1;
      setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
    });
    http_.Get("/metrics", [handler](const auto&, auto& response) {
      const auto answer = handler();
      response.status = answer.status;
      response.set_content(answer.text, "text/plain; version=0.0.4; charset=utf-8");
    });
    http_.Get("/", [](const auto&, auto& response) { response.set_redirect("/metrics"); });
  }

  int bind(const std::string& host, int port) override {
    if (port == 0) return http_.bind_to_any_port(host);
    return http_.bind_to_port(host, port) ? port : -1;
  }
  void serve() override { http_.listen_after_bind(); }
  bool is_serving() const override { return http_.is_running(); }
  void stop() override { http_.stop(); }

 private:
  DeadlineServer http_;
};

}  // namespace

HttpServer* rota_make_http_server(const HttpServer::Handler& handler) {
  return new Server{handler};
}

}  // namespace rota::actors
