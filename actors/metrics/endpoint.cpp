#include "actors/metrics/endpoint.hpp"

#include <dlfcn.h>

#include "actors/metrics/exposition.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "os/meter.hpp"
#include "os/system.hpp"

namespace rota::actors {
namespace {

using namespace std::chrono_literals;

constexpr Duration scrape_timeout = 5s;

HttpServer::Answer scrape(const Path& folder) {
  const os::Busy busy{Work::control, SerialUnit::other};
  try {
    const client::Destination instance{.folder = folder};
    client::Client client{instance};
    client.set_deadline(os::steady_now() + scrape_timeout);
    return {.text = exposition_of(TreeSnapshot::take(client, instance))};
  } catch (const Error& error) {
    return {.status = 503, .text = printable(error.what()) + "\n"};
  }
}

std::unique_ptr<HttpServer> load_server(const Path& folder) {
  void* module = dlopen((os::library_folder() / "http.so").c_str(), RTLD_NOW);
  void* make = module != nullptr ? dlsym(module, "rota_make_http_server") : nullptr;
  if (make == nullptr) throw Error(std::string{"cannot serve metrics: "} + dlerror());
  return std::unique_ptr<HttpServer>{reinterpret_cast<decltype(&rota_make_http_server)>(make)(
      [folder] { return scrape(folder); })};
}

}  // namespace

MetricsEndpoint::MetricsEndpoint(const os::Folder& folder, const transport::HostPort& address)
    : address_(address), server_(load_server(folder.path())) {
  if (address_.host.empty()) address_.host = "127.0.0.1";
  if (address_.host == "*") address_.host = "0.0.0.0";
  errno = 0;
  address_.port = server_->bind(address_.bare_host(), address_.port);
  if (address_.port < 0) {
    const bool is_bind_error = errno == EADDRINUSE || errno == EACCES || errno == EADDRNOTAVAIL;
    throw Error("cannot serve metrics on " + printable(address.text()) + ": " +
                (is_bind_error ? os::system_error_text() : "that is no address of this machine"));
  }
  std::promise<void> ended;
  ended_ = ended.get_future();
  // The thread shares the server, because it may outlive this object.
  thread_ = std::thread{[server = server_, ended = std::move(ended)]() mutable {
    server->serve();
    ended.set_value();
  }};
  os::wait_until([this] { return server_->is_serving() || ends_within(0s); });
}

MetricsEndpoint::~MetricsEndpoint() {
  server_->stop();
  if (ends_within(200ms)) {
    thread_.join();
  } else {
    thread_.detach();  // A scraper that has stalled must not keep the instance from ending.
  }
}

bool MetricsEndpoint::ends_within(Duration time) const {
  return ended_.wait_for(time) == std::future_status::ready;
}

}  // namespace rota::actors
