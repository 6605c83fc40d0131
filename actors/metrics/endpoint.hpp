#pragma once

#include <memory>
#include <thread>

#include "os/folder.hpp"
#include "transport/access.hpp"

namespace rota::actors {

/// Serves `/metrics` over HTTP. It asks the instance as any client would, so a scraper that is slow
/// or hostile holds up nothing but other scrapers.
///
/// prometheus-cpp's own server would add series without a `path`, and take 2 s to stop.
class MetricsEndpoint {
 public:
  /// An empty host means loopback. Throws if it cannot listen.
  MetricsEndpoint(const os::Folder& folder, const transport::HostPort& address);
  MetricsEndpoint(const MetricsEndpoint&) = delete;
  MetricsEndpoint& operator=(const MetricsEndpoint&) = delete;
  ~MetricsEndpoint();

  const transport::HostPort& address() const { return address_; }

 private:
  struct Server;

  transport::HostPort address_;
  std::shared_ptr<Server> server_;
  std::thread thread_;
};

}  // namespace rota::actors
