// The real machines, with the real journal on real files, on a virtual clock and a hostile network.
// All chance comes from one seed.
#pragma once

#include <functional>
#include <map>
#include <set>

#include "core/messages/message.hpp"
#include "tests/support/dice.hpp"
#include "transport/folder.hpp"

namespace rota::test {

/// Messages to and from workers and clients may be lost, repeated and overtaken, and are encoded.
/// Those among the scheduler's actors are only delayed: their sockets lose nothing without closing,
/// and that, like the death of any of them, restarts them all from the journal.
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
  void add(Address address, std::unique_ptr<Machine> machine);
  /// With `noticed`, the scheduler sees at once that the worker's process has died.
  void remove(Address worker, bool noticed);

  void start_scheduler();
  /// The journal loses its open transaction, and all that was on its way to the scheduler is lost.
  void crash_scheduler();
  bool has_scheduler() const { return nodes_.contains({Role::queue}); }
  /// As SIGSTOP would.
  void freeze(Address address, Duration length);
  void set_partitioned(Address peer, bool is_cut);
  void set_weather(Weather weather) { weather_ = weather; }

  /// Changes with every message that is delivered, and with its time.
  std::uint64_t fingerprint() const { return fingerprint_; }
  /// Gets each message that is delivered, and each fault.
  std::function<void(const std::string&)> trace;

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

  void send(Envelope envelope);
  void deliver_at(TimePoint time, Envelope envelope);
  void wake_at(Address address, TimePoint time);
  /// Runs the step at that time, or when the node thaws, unless the node has died.
  void with_node(Address address, TimePoint time, Step step);
  void take_step(Address address, Node& node, const Step& step);
  void connect(Address peer);
  void note(const std::string& text) const;

  Dice& dice_;
  Folder folder_;
  Settings settings_;
  TimePoint now_{std::chrono::hours{1}};
  std::multimap<TimePoint, std::function<void()>> events_;
  std::map<Address, Node> nodes_;
  std::uint64_t lives_ = 0;
  std::uint64_t epoch_ = 0;
  std::map<std::pair<Address, Address>, TimePoint> last_arrival_;
  std::set<Address> partitioned_;
  Weather weather_;
  std::uint64_t fingerprint_ = 0;
};

}  // namespace rota::test
