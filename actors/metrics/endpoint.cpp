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

void scrape(const Path& folder, httplib::Response& response) {
  const Busy busy{Work::control, Lane::other};
  try {
    Client client{{folder, {}}};
    client.set_deadline(wall_clock() + scrape_patience);
    response.set_content(exposition_of(Snapshot::take(client)),
                         "text/plain; version=0.0.4; charset=utf-8");
  } catch (const Error& error) {
    response.status = 503;
    response.set_content(printable(error.what()) + "\n", "text/plain");
  }
}

}  // namespace

struct MetricsEndpoint::Server {
  httplib::Server http;
  std::atomic<bool> has_ended = false;
};

MetricsEndpoint::MetricsEndpoint(const Folder& folder, const HostPort& address)
    : address_(address), server_(std::make_shared<Server>()) {
  if (address_.host.empty()) address_.host = "127.0.0.1";
  if (address_.host == "*") address_.host = "0.0.0.0";
  auto& http = server_->http;
  http.new_task_queue = [] { return new FewAtOnce; };
  http.set_keep_alive_max_count(1)
      .set_keep_alive_timeout(1)
      .set_read_timeout(1s)
      .set_payload_max_length(0);
  // The library's default would let a second instance share the port, and half of the scrapes.
  http.set_socket_options([](int socket) {
    const int yes = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  });
  http.Get("/metrics",
           [path = folder.path()](const auto&, auto& response) { scrape(path, response); });
  http.Get("/", [](const auto&, auto& response) { response.set_redirect("/metrics"); });

  auto host = address_.host;
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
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
