// `rota run` and Python's executor start an instance of their own when they find none.
#pragma once

#include "cli/commands/instance_starter.hpp"
#include "cli/invocation.hpp"

namespace rota::cli {

bool names_an_instance(const Invocation& call);
bool wants_private_instance(const Invocation& call);

/// Runs an instance in a temporary folder, until this object or this process ends.
class PrivateInstance {
 public:
  /// Returns once the instance takes jobs.
  PrivateInstance();

  const client::Destination& destination() const { return destination_; }
  /// Keeps the destructor from waiting for the instance to end.
  void abandon() { starter_.abandon(); }

 private:
  client::Destination destination_;
  InstanceStarter starter_;
};

}  // namespace rota::cli
