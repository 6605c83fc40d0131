#pragma once

#include <future>
#include <memory>
#include <thread>

#include "actors/metrics/http.hpp"
#include "os/folder.hpp"
#include "transport/access.hpp"

namespace rota::actors {

/// Serves `/metrics` over HTTP. It asks the instance as any client would, so a scraper that is slow
/// or hostile holds up nothing but other scrapers.
///
/// The server of prometheus-cpp is not used, because it would add series without a `path`, and take
/// 2 s to stop.
class MetricsEndpoint {
 public:
  /// An empty host means loopback. Throws if it cannot listen.
  MetricsEndpoint(const os::Folder& folder, const transport::HostPort& address);
  MetricsEndpoint(const MetricsEndpoint&) = delete;
  MetricsEndpoint& operator=(const MetricsEndpoint&) = delete;
  ~MetricsEndpoint();

  const transport::HostPort& address() const { return address_; }

 private:
  /// Waits that long for the server to stop, and returns whether it has.
  bool ends_within(Duration time) const;

  transport::HostPort address_;
  std::shared_ptr<HttpServer> server_;
  std::future<void> ended_;
  std::thread thread_;
};

}  // namespace rota::actors
