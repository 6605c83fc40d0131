// The real machines, with the real journal on real files, on a virtual clock and a hostile network.
// All chance comes from one seed.
#pragma once

#include <functional>
#include <map>
#include <set>

#include "core/messages/message.hpp"
#include "os/folder.hpp"
#include "tests/support/dice.hpp"

namespace rota::test {

/// An address within an instance. The root is 0, and each attempt of a child has another number.
struct Spot {
  Address address;
  std::uint64_t instance = 0;

  auto operator<=>(const Spot&) const = default;
};

/// The root's messages to and from workers, clients and children may be lost, repeated and
/// overtaken, and are encoded. Those among a scheduler's actors are only delayed: their sockets
/// lose nothing without closing, and that, like the death of any of them, restarts them all from
/// the journal. Those within a child are only delayed too.
class World {
 public:
  struct Weather {
    std::int64_t loss_percent = 0;
    std::int64_t repeat_percent = 0;
    std::int64_t late_percent = 0;
  };

  World(Dice& dice, const Path& folder, Settings settings);

  TimePoint now() const { return now_; }
  void at(TimePoint time, std::function<void()> event);
  /// Returns false if the condition is still false at the deadline.
  bool run_until(const std::function<bool()>& condition, TimePoint deadline);

  /// A worker, its keepers, or a client. Keepers have the address of their worker, as a launcher.
  void add(Spot spot, std::unique_ptr<Machine> machine);
  /// With `noticed`, the scheduler sees at once that the worker's process has died.
  void remove(Spot worker, bool noticed);
  /// As its own process would.
  void tell(Spot spot, Message message);

  /// Makes a child of the root known, without starting it.
  void add_child(std::uint64_t instance, ChildId id, Site site);
  os::Folder folder_of(JobId child) const { return instances_.at(0).folder.child(child); }
  void start_scheduler(std::uint64_t instance = 0);
  /// The journal loses its open transaction, and all that was on its way to the scheduler is lost.
  void crash_scheduler(std::uint64_t instance = 0);
  bool has_scheduler(std::uint64_t instance = 0) const {
    return nodes_.contains({{Role::queue}, instance});
  }
  /// As SIGSTOP would.
  void freeze(Spot spot, Duration length);
  /// Cuts one of the root's workers off, or a child, whose address has its number.
  void set_partitioned(Address peer, bool is_cut);
  /// While its disk is stalled, every write of the root's journal fails.
  void set_disk_stalled(bool is_stalled);
  void set_weather(Weather weather) { weather_ = weather; }

  /// How much the root's queue keeps in memory for jobs.
  std::size_t job_entries() const;
  /// Changes with every message that is delivered, and with its time.
  std::uint64_t fingerprint() const { return fingerprint_; }
  /// Gets each message that is delivered, and each fault.
  std::function<void(const std::string&)> trace;
  /// These two get each message within the root, as it is sent and as it arrives.
  std::function<void(const Envelope&)> on_send;
  std::function<void(const Envelope&)> on_delivery;
  /// Gets each scheduler and worker of a child that has done.
  std::function<void(Spot)> on_quit;

 private:
  struct Node;
  using Step = std::function<void(Node&, Outbox&)>;
  struct Node {
    std::unique_ptr<Machine> machine;
    std::uint64_t life = 0;  ///< Tells it from another at the same address.
    bool is_frozen = false;
    std::vector<Step> put_off;
    TimePoint wake = never;
  };
  struct Instance {
    os::Folder folder;
    Settings settings;
    Site site;
    ChildId id;
    std::uint64_t epoch = 0;
    std::vector<Address> dead_workers;  ///< A child's, whose locks would tell.
    bool is_disk_stalled = false;
  };

  void send(std::uint64_t instance, Envelope envelope);
  /// Returns the instance that it is now for.
  static std::uint64_t pass_between_instances(std::uint64_t instance, Envelope& envelope);
  void deliver_at(TimePoint time, std::uint64_t instance, Envelope envelope);
  void wake_at(Spot spot, TimePoint time);
  /// Runs the step at that time, or when the node thaws, unless the node has died.
  void with_node(Spot spot, TimePoint time, Step step);
  void take_step(Spot spot, Node& node, const Step& step);
  void connect(Spot peer);
  void connect_child(std::uint64_t instance);
  void note(const std::string& text) const;

  Dice& dice_;
  std::map<std::uint64_t, Instance> instances_;
  TimePoint now_{std::chrono::hours{1}};
  std::multimap<TimePoint, std::function<void()>> events_;
  std::map<Spot, Node> nodes_;
  std::uint64_t lives_ = 0;
  std::map<std::pair<Spot, Spot>, TimePoint> last_arrival_;
  std::set<Address> partitioned_;
  Weather weather_;
  std::uint64_t fingerprint_ = 0;
};

}  // namespace rota::test
