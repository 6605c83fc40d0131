// The world runs the real machines, with the real journal on real files, on a virtual clock and an
// unreliable network. All chance comes from one seed.
#pragma once

#include <functional>
#include <map>
#include <set>

#include "actors/tree/schedulers.hpp"
#include "core/messages/message.hpp"
#include "core/resource/workers.hpp"
#include "os/folder.hpp"
#include "tests/support/dice.hpp"

namespace rota::test {

/// Names a machine by its address within one instance. The root, the workers and the clients are in
/// instance 0, and a descendant has its own number.
struct NodeAddress {
  Address address;
  std::uint64_t instance = 0;

  auto operator<=>(const NodeAddress&) const = default;
};

/// Delivers messages among the machines, and injects faults.
///
/// Messages to and from workers and clients are encoded, and may be lost, repeated and overtaken.
/// Messages on the head are only delayed. Its sockets lose nothing without closing, and that
/// restarts all of a scheduler's actors from the journal, as does the death of any one. A scheduler
/// ends with its parent's, and the parent's real child router starts it again.
class World {
 public:
  struct NetworkFaults {
    std::int64_t loss_percent = 0;
    std::int64_t repeat_percent = 0;
    std::int64_t late_percent = 0;
  };

  World(Dice& dice, const Path& folder, Settings settings);
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  ~World();

  TimePoint now() const { return now_; }
  void at(TimePoint time, std::function<void()> event);
  /// Returns false if the condition is still false at the deadline.
  bool run_until(const std::function<bool()>& condition, TimePoint deadline);
  void run_for(Duration length);

  /// Adds a worker, its keepers or a client. Keepers have their worker's id, with the role
  /// `launcher`.
  void add(NodeAddress node_address, std::unique_ptr<Machine> machine);
  /// With `noticed`, the scheduler sees at once that the worker's process has died.
  void remove(NodeAddress worker, bool noticed);
  /// Delivers a message to a machine as if its own process had sent it.
  void post_to(NodeAddress node_address, Message message);

  void start_scheduler(std::uint64_t instance = 0);
  /// Kills a scheduler. Its journal loses the open transaction, and all that was on its way to it
  /// is lost.
  void crash_scheduler(std::uint64_t instance = 0);
  /// Returns the descendants whose schedulers run.
  std::vector<std::uint64_t> descendants() const;
  bool has_scheduler(std::uint64_t instance = 0) const {
    return nodes_.contains({{Role::queue}, instance});
  }
  /// Stops a machine for that long, as SIGSTOP would.
  void freeze(NodeAddress node_address, Duration length);
  /// Cuts off a worker, or reconnects it.
  void set_partitioned(Address peer, bool is_cut);
  /// While the head's disk is stalled, every write of every journal fails.
  void set_disk_stalled(bool is_stalled);
  /// Moves the wall clock of every machine. The steady clock of a scheduler that starts later
  /// begins at the new time, and so differs from that of its workers and of its predecessor.
  void step_wall_clock(Duration step);
  /// Says whether a scheduler has started with another steady clock than its predecessor's.
  bool has_a_steady_clock_moved() const { return has_a_steady_clock_moved_; }
  void set_network_faults(NetworkFaults network_faults) { network_faults_ = network_faults; }

  /// Returns how many entries for jobs the root's queue keeps in memory.
  std::size_t job_entries() const;
  /// Returns a hash of the kind and the time of every message that was delivered.
  std::uint64_t fingerprint() const { return fingerprint_; }
  /// This gets each message that is delivered, and each fault.
  std::function<void(const std::string&)> trace;
  /// These two get each message within a scheduler, as it is sent and as it arrives.
  std::function<void(const Site&, Envelope&)> on_send;
  std::function<void(const Site&, const Envelope&)> on_delivery;
  /// This gives the settings with which a new child starts.
  std::function<Settings()> settings_of_a_child;
  /// This says whether a child's epoch ends as it does when its policy moves.
  std::function<bool()> has_policy_moved = [] { return false; };

 private:
  class ChildProcess;
  struct Node;
  using Step = std::function<void(Node&, Outbox&)>;
  struct Node {
    std::unique_ptr<Machine> machine;
    std::uint64_t incarnation = 0;  ///< This tells it from another at the same address.
    bool is_frozen = false;
    std::vector<Step> deferred;
    TimePoint wake = never;
    Duration clock_lead{};  ///< The machine's steady clock is this far ahead of the world's.
  };
  struct Instance {
    os::Folder folder;
    Settings settings;
    Site site;
    ChildId id;
    std::uint64_t parent = 0;
    std::uint64_t epoch = 0;
    std::set<Address> relayed_clients;  ///< These reach it through its parent.
    /// This gets the exit status of a child's present process.
    std::shared_ptr<std::optional<int>> exit_status;
    std::optional<Duration> clock_lead;  ///< This is that of its latest scheduler.
  };

  void send(NodeAddress sender, Envelope envelope);
  /// Does what the root's hub and a child's two links do. Returns the instance that the envelope is
  /// now for.
  std::uint64_t pass_between_instances(std::uint64_t instance, Envelope& envelope);
  std::unique_ptr<actors::SchedulerProcess> start_child(std::uint64_t parent, const ChildRow& row);
  void end_scheduler(std::uint64_t instance, int status);
  void deliver_at(TimePoint time, std::uint64_t instance, Envelope envelope);
  void wake_at(NodeAddress node_address, TimePoint time);
  /// Runs the step at that time, or when the node thaws, unless the node has died.
  void with_node(NodeAddress node_address, TimePoint time, Step step);
  void take_step(NodeAddress node_address, Node& node, const Step& step);
  void connect(NodeAddress peer);
  void note(const std::string& text) const;

  Dice& dice_;
  std::map<std::uint64_t, Instance> instances_;
  std::map<std::uint64_t, resource::Holdings> handed_over_;  ///< These are for the next epochs.
  TimePoint now_{std::chrono::hours{1}};
  Duration wall_clock_lead_{};
  bool has_a_steady_clock_moved_ = false;
  bool is_disk_stalled_ = false;
  bool is_ending_ = false;
  std::multimap<TimePoint, std::function<void()>> events_;
  std::map<NodeAddress, Node> nodes_;
  std::uint64_t last_incarnation_ = 0;
  std::map<std::pair<NodeAddress, NodeAddress>, TimePoint> last_arrival_;
  std::set<Address> partitioned_;
  NetworkFaults network_faults_;
  std::uint64_t fingerprint_ = 0;
};

}  // namespace rota::test
