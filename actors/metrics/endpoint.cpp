#include "actors/metrics/endpoint.hpp"

#include <dlfcn.h>

#include <atomic>

#include "actors/metrics/exposition.hpp"
#include "actors/metrics/http.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "os/meter.hpp"
#include "os/system.hpp"

namespace rota::actors {
namespace {

using namespace std::chrono_literals;

constexpr Duration scrape_patience = 5s;

HttpServer::Answer scrape(const Path& folder) {
  const os::Busy busy{Work::control, Lane::other};
  try {
    client::Client client{{folder, {}}};
    client.set_deadline(os::wall_clock() + scrape_patience);
    return {.text = exposition_of(TreeSnapshot::take(client, {folder, {}}))};
  } catch (const Error& error) {
    return {503, printable(error.what()) + "\n"};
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

struct MetricsEndpoint::Server {
  std::unique_ptr<HttpServer> http;
  std::atomic<bool> has_ended = false;
};

MetricsEndpoint::MetricsEndpoint(const os::Folder& folder, const transport::HostPort& address)
    : address_(address), server_(std::make_shared<Server>()) {
  if (address_.host.empty()) address_.host = "127.0.0.1";
  if (address_.host == "*") address_.host = "0.0.0.0";
  server_->http = load_server(folder.path());
  errno = 0;
  address_.port = server_->http->bind(address_.bare_host(), address_.port);
  if (address_.port < 0) {
    const bool is_bind_error = errno == EADDRINUSE || errno == EACCES || errno == EADDRNOTAVAIL;
    throw Error("cannot serve metrics on " + printable(address.text()) + ": " +
                (is_bind_error ? os::system_error_text() : "that is no address of this machine"));
  }
  thread_ = std::thread{[server = server_] {
    server->http->serve();
    server->has_ended = true;
  }};
  os::wait_until([&] { return server_->http->is_serving() || server_->has_ended; });
}

MetricsEndpoint::~MetricsEndpoint() {
  server_->http->stop();
  // A scraper that has stalled must not keep the instance from ending.
  os::wait_until([&] { return server_->has_ended.load(); }, 200ms) ? thread_.join()
                                                                   : thread_.detach();
}

}  // namespace rota::actors
