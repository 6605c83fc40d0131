#include "actors/metrics/endpoint.hpp"

#include <httplib.h>

#include <semaphore>

#include "actors/metrics/exposition.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "os/meter.hpp"
#include "os/system.hpp"

namespace rota {
namespace {

using namespace std::chrono_literals;

constexpr Duration request_patience = 1s;
constexpr Duration scrape_patience = 5s;

/// Accepts no more while it holds a few connections, so they cannot use up the descriptors.
class FewAtOnce : public httplib::TaskQueue {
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
  static constexpr std::ptrdiff_t most = 4;
  std::counting_semaphore<most> room_{most};
  httplib::ThreadPool pool_{most};
};

/// The library's own timeouts are for each read and write, so a peer could stay for ever.
class HurriedStream : public httplib::Stream {
 public:
  explicit HurriedStream(int socket) : socket_(socket) {}

  bool is_readable() const override { return unread_ > 0 && is_ready(POLLIN, request_patience); }
  bool is_writable() const override {
    return is_ready(POLLOUT, request_patience + 2 * scrape_patience);
  }
  ssize_t read(char* bytes, std::size_t size) override {
    const auto count = is_readable() ? recv(socket_.get(), bytes, size, MSG_DONTWAIT) : -1;
    unread_ -= count;
    return count;
  }
  ssize_t write(const char* bytes, std::size_t size) override {
    return is_writable() ? send(socket_.get(), bytes, size, MSG_DONTWAIT | MSG_NOSIGNAL) : -1;
  }
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  int socket() const override { return socket_.get(); }

 private:
  bool is_ready(short event, Duration in_all) const {
    const auto left = opened_ + in_all - steady_time();
    pollfd watched{socket_.get(), event};
    return left > Duration{} && poll(&watched, 1, poll_timeout_ms(left)) > 0;
  }

  Fd socket_;
  Duration opened_ = steady_time();
  ssize_t unread_ = 16384;  ///< Of what a request may have.
};

class HurriedServer : public httplib::Server {
  bool process_and_close_socket(int socket) override {
    HurriedStream stream{socket};
    bool closed = false;
    return process_request(stream, true, closed, nullptr);
  }
};

void scrape(const Path& folder, httplib::Response& response) {
  const Busy busy{Work::control, Lane::other};
  try {
    Client client{{folder, {}}};
    client.set_deadline(wall_clock() + scrape_patience);
    response.set_content(exposition_of(TreeSnapshot::take(client, {folder, {}})),
                         "text/plain; version=0.0.4; charset=utf-8");
  } catch (const Error& error) {
    response.status = 503;
    response.set_content(printable(error.what()) + "\n", "text/plain");
  }
}

}  // namespace

struct MetricsEndpoint::Server {
  HurriedServer http;
  std::atomic<bool> has_ended = false;
};

MetricsEndpoint::MetricsEndpoint(const Folder& folder, const HostPort& address)
    : address_(address), server_(std::make_shared<Server>()) {
  if (address_.host.empty()) address_.host = "127.0.0.1";
  if (address_.host == "*") address_.host = "0.0.0.0";
  auto& http = server_->http;
  http.new_task_queue = [] { return new FewAtOnce; };

  // The library's default would let a second instance share the port, and half of the scrapes.
  http.set_socket_options([](int socket) {
    const int yes = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  });
  http.Get("/metrics",
           [path = folder.path()](const auto&, auto& response) { scrape(path, response); });
  http.Get("/", [](const auto&, auto& response) { response.set_redirect("/metrics"); });

  const auto host = address_.bare_host();
  errno = 0;
  if (address_.port == 0) {
    address_.port = http.bind_to_any_port(host);
  } else if (!http.bind_to_port(host, address_.port)) {
    address_.port = -1;
  }
  if (address_.port < 0) {
    const bool is_bind_error = errno == EADDRINUSE || errno == EACCES || errno == EADDRNOTAVAIL;
    throw Error("cannot serve metrics on " + printable(address.text()) + ": " +
                (is_bind_error ? system_error_text() : "that is no address of this machine"));
  }
  thread_ = std::thread{[server = server_] {
    server->http.listen_after_bind();
    server->has_ended = true;
  }};
  // Until then, `stop` would do nothing.
  wait_until([&] { return http.is_running() || server_->has_ended; });
}

MetricsEndpoint::~MetricsEndpoint() {
  server_->http.stop();
  // A scraper that has stalled must not keep the instance from ending.
  wait_until([&] { return server_->has_ended.load(); }, 200ms) ? thread_.join() : thread_.detach();
}

}  // namespace rota
