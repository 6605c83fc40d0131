#pragma once

#include <map>

#include "core/messages/message.hpp"

namespace rota::resource {

/// Brings together a task that wants its standard input and the `rota run` that has it.
/// If that client has gone, the task gets the end of its input, as from a pipe.
class InputRelay {
 public:
  /// For a task's worker.
  using Deliveries = std::vector<Input>;

  void on_wanted(const InputWanted& wanted, TimePoint now, Outbox& out);
  void on_input(Input& input, Address client, Outbox& out);
  void on_client_gone(Address client);
  void retire(JobId job) { feeds_.erase(job); }
  Deliveries take_deliveries(TimePoint now);

 private:
  struct Feed {
    std::optional<Address> client;
    std::optional<InputWanted> wanted;
    TimePoint give_up_at = never;  ///< While there is no client.
  };

  std::map<JobId, Feed> feeds_;
  Deliveries deliveries_;
};

}  // namespace rota::resource
