#pragma once

#include "actors/log.hpp"
#include "client/client.hpp"
#include "core/provision/pool.hpp"
#include "daemon/provision/slurm.hpp"

namespace rota::daemon {

/// Keeps one pool of workers in Slurm. At each interval it asks the instance and Slurm how things
/// stand, lets `provision::Pool` decide, and carries the decision out.
class Provisioner {
 public:
  Provisioner(client::Client& client, const client::Destination& destination, SlurmPilots& slurm,
              const provision::PoolRules& rules)
      : client_(client), destination_(destination), slurm_(slurm), rules_(rules), pool_(rules) {}

  /// Runs until a signal comes or the instance is stopped. It then cancels the allocations that are
  /// still queued.
  void run();

 private:
  bool is_instance_stopped() const;
  /// Reviews the pool once. While the instance or Slurm does not answer, it neither requests nor
  /// releases anything.
  void review();
  void request(std::int64_t count);
  /// Cancels the allocations whose workers are idle. A task may have started since the workers were
  /// listed, so each worker is drained first, and goes only if it is still idle.
  void release(const std::vector<std::string>& ids);

  client::Client& client_;
  const client::Destination& destination_;
  SlurmPilots& slurm_;
  const provision::PoolRules& rules_;
  provision::Pool pool_;
  actors::Log log_ = actors::log_as("provision");
  /// The pool has no allocation, so Slurm need not be asked while no job waits.
  bool is_pool_empty_ = false;
  std::string last_problem_;  ///< A problem that lasts is logged only once.
};

}  // namespace rota::daemon
