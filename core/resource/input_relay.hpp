#pragma once

#include <map>

#include "core/messages/message.hpp"

namespace rota::resource {

/// Brings together a task that wants its standard input and the `rota run` that has it. If that
/// client has gone, the task gets the end of its input, as it would from a pipe.
/// Invariant: a task gets only the piece that it has asked for, and gets it once for each request.
class InputRelay {
 public:
  /// Passes a task's request on to its client, or keeps it until the client calls.
  void on_wanted(const InputWanted& wanted, TimePoint now, Outbox& out);
  void on_input(Input& input, Address client, Outbox& out);
  void on_client_gone(Address client);
  void retire(JobId job) { feeds_.erase(job); }
  /// Returns the pieces that must now be sent to the tasks' workers.
  std::vector<Input> take_deliveries(TimePoint now);

 private:
  /// This is the standard input of one job.
  struct Feed {
    std::optional<Address> client;
    std::optional<InputWanted> wanted;
    TimePoint give_up_at = never;  ///< If there is still no client by then, the input ends.
  };

  std::map<JobId, Feed> feeds_;
  std::vector<Input> deliveries_;
};

}  // namespace rota::resource
