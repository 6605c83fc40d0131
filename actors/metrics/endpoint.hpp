#pragma once

#include <memory>
#include <thread>

#include "transport/folder.hpp"

namespace rota {

/// Serves `/metrics` over HTTP. It asks the instance as any client would, so a scraper that is slow
/// or hostile holds up nothing but other scrapers.
///
/// prometheus-cpp's own server would add series without a `path`, and take 2 s to stop.
class MetricsEndpoint {
 public:
  /// An empty host means loopback. Throws if it cannot listen.
  MetricsEndpoint(const Folder& folder, const HostPort& address);
  MetricsEndpoint(const MetricsEndpoint&) = delete;
  MetricsEndpoint& operator=(const MetricsEndpoint&) = delete;
  ~MetricsEndpoint();

  const HostPort& address() const { return address_; }

 private:
  struct Server;

  HostPort address_;
  std::shared_ptr<Server> server_;
  std::thread thread_;
};

}  // namespace rota
