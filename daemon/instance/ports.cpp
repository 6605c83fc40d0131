#include "daemon/instance/ports.hpp"

#include <algorithm>

#include "core/model/errors.hpp"

namespace rota::daemon {
std::string public_address(const transport::HostPort& bound, const std::string& host) {
  return transport::HostPort{bound.is_wildcard() ? host : bound.host, bound.port}.text();
}

std::unique_ptr<actors::MetricsEndpoint> open_metrics_port(
    const os::Folder& folder, const InstanceSetup& setup,
    const std::optional<os::Folder::Owner>& last_owner) {
  if (!setup.metrics) return nullptr;
  std::vector<transport::HostPort> addresses;
  // If any port will do, the last one is tried first, because Prometheus is scraping it.
  if (setup.metrics->port == 0 && last_owner && !last_owner->metrics.empty())
    addresses.push_back(
        {setup.metrics->host, transport::HostPort::parse(last_owner->metrics).port});
  addresses.push_back(*setup.metrics);

  std::string problem;
  for (const auto& address : addresses) {
    try {
      return std::make_unique<actors::MetricsEndpoint>(folder, address);
    } catch (const Error& error) {
      problem = error.what();
    }
  }
  if (setup.needs_metrics) throw Error(problem);
  setup.warn(problem + "; going on without metrics");
  return nullptr;
}

void TcpPort::open(transport::Hub& hub, const Recovery& recovery, const Site& site) {
  if (!setup_.child_info) hub.use_keys(keys_);
  const auto last = last_address(site);
  const auto wanted = choose_address(recovery, site);
  if (!wanted) {
    std::filesystem::remove(folder_.access());
    return;
  }
  // Trouble with the keys must not pass for a port that is taken.
  keys_.make_own_keys();
  // If any port will do, the last one is tried first, because the workers and the copies of the
  // access file know it.
  const transport::HostPort preferred{wanted->host,
                                      wanted->port == 0 && last ? last->port : wanted->port};
  try {
    address_ = hub.listen(preferred);
  } catch (const Error&) {
    if (preferred.port == wanted->port) throw;
    address_ = hub.listen(*wanted);
  }
  keys_.set_endpoint("tcp://" + public_address(*address_, site.host));
  transport::write_access(folder_.access(), keys_.full_access());
}

std::optional<transport::HostPort> TcpPort::last_address(const Site& site) const {
  if (!last_owner_ || last_owner_->listen.empty() || last_owner_->host != site.host)
    return std::nullopt;
  return transport::HostPort::parse(last_owner_->listen);
}

std::optional<transport::HostPort> TcpPort::choose_address(const Recovery& recovery,
                                                           const Site& site) const {
  if (address_) return address_;
  if (setup_.listen) return setup_.listen;
  if (setup_.child_info) return std::nullopt;  // Its workers and clients come through the root.
  // Each worker of this machine has a lock file in the instance's folder.
  const auto is_remote = [&](const WorkerInfo& worker) {
    return !exists(folder_.worker_lock(worker.id));
  };
  const auto last = last_address(site);
  if (!last || !setup_.may_listen_again || std::ranges::none_of(recovery.workers, is_remote))
    return std::nullopt;
  setup_.warn("listening on " + last->text() +
              " again, for the remote workers that are still registered");
  return transport::HostPort{last->host, 0};
}

}  // namespace rota::daemon
