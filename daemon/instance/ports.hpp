// The two network ports that an instance may open: one for workers and clients, and one for
// metrics.
#pragma once

#include <memory>

#include "actors/metrics/endpoint.hpp"
#include "core/messages/journalling.hpp"
#include "daemon/instance/setup.hpp"
#include "os/folder.hpp"
#include "transport/link.hpp"

namespace rota::daemon {

/// Returns the address by which other machines reach a port of the machine `host`.
std::string public_address(const transport::HostPort& bound, const std::string& host);

/// Serves the metrics if the setup asks for that, and otherwise returns null. If the port cannot be
/// opened, it throws or warns, as the setup says.
std::unique_ptr<actors::MetricsEndpoint> open_metrics_port(
    const os::Folder& folder, const InstanceSetup& setup,
    const std::optional<os::Folder::Owner>& last_owner);

/// Decides whether the instance listens for other machines and where, and keeps its access file
/// true. Once the port has been opened, each later epoch opens the same one.
class TcpPort {
 public:
  TcpPort(const os::Folder& folder, const InstanceSetup& setup,
          std::optional<os::Folder::Owner> last_owner)
      : folder_(folder), setup_(setup), last_owner_(std::move(last_owner)) {}

  /// Gives the hub of a new epoch the keys, and lets it listen if a port is needed.
  void open(transport::Hub& hub, const Recovery& recovery, const Site& site);
  /// Returns the address that is bound, or nothing if the instance does not listen.
  const std::optional<transport::HostPort>& address() const { return address_; }

 private:
  /// Returns the address on which the last scheduler listened, if it ran on this host.
  std::optional<transport::HostPort> last_address(const Site& site) const;
  /// Returns the address to listen on, if any. Its port is 0 if any port will do.
  std::optional<transport::HostPort> choose_address(const Recovery& recovery,
                                                    const Site& site) const;

  const os::Folder& folder_;
  const InstanceSetup& setup_;
  std::optional<os::Folder::Owner> last_owner_;
  std::optional<transport::HostPort> address_;
  transport::KeyRing keys_{folder_.keys()};
};

}  // namespace rota::daemon
