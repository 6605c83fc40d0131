#pragma once

#include <deque>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "core/policy/policy.hpp"
#include "core/worker/environment.hpp"

namespace rota::test {

using namespace std::chrono_literals;

constexpr std::int64_t operator""_cpus(unsigned long long count) {
  return static_cast<std::int64_t>(count) * whole;
}

constexpr std::int64_t operator""_gb(unsigned long long count) {
  return static_cast<std::int64_t>(count << 30U);
}

/// Describes a job for a `Scenario`. The job has no grace period, and runs until the test ends it.
struct JobSketch {
  JobOptions options;

  JobSketch(std::int64_t cpus_milli, Duration limit = endless);  // NOLINT(*-explicit-*)
  JobSketch& priority(std::int32_t value);
  JobSketch& preemptible();
  JobSketch& group(const std::string& name);
  JobSketch& category(const std::string& name);
  JobSketch& nodes(std::uint32_t count);
  JobSketch& gpus(std::int64_t milli);
  JobSketch& mem(std::int64_t gigabytes);
  /// Sets the placement options from words such as `--require zone=a --tag app=db`.
  JobSketch& place(const std::string& words);
  JobSketch& needs(const std::string& name, std::int64_t count);
  JobSketch& sized(SizeMode mode, const std::string& category = "");
  JobSketch& stages(const std::string& input);
  JobSketch& array(std::uint32_t tasks);
  JobSketch& after(After kind, std::uint64_t job);
};

/// Runs the real queue, policy, resource and worker machines and a real plugin file, on a virtual
/// clock. It stands in for the journal, the keepers and the network. Each call delivers messages
/// until none is left, and checks the machines' invariants on the way.
class Scenario {
 public:
  explicit Scenario(const std::string& preset,
                    const std::map<std::string, std::string>& values = {});
  Scenario(const Scenario&) = delete;
  Scenario& operator=(const Scenario&) = delete;
  ~Scenario();

  /// Workers are named w1, w2 and so on.
  Scenario& worker(Resources capacity, Duration lifetime = endless);
  Scenario& worker(std::int64_t cpus_milli) { return worker(Resources{cpus_milli}); }
  Scenario& worker(Resources capacity, Labels labels, Taints taints = {});
  /// A task is known by its job's name, and in an array by `name_index`.
  Scenario& submit(const std::string& name, const JobSketch& job);
  Scenario& submit(const std::string& name, std::int64_t cpus_milli, Duration limit = endless) {
    return submit(name, JobSketch{cpus_milli, limit});
  }
  Scenario& control(Verb verb, const std::string& name, Control request = {});
  Scenario& drain(const std::string& worker, bool drained = true);
  /// Ends the task's process on every worker, or on one.
  Scenario& finish(const std::string& task, int exit_code = 0, const std::string& worker = "");
  /// Ends the task with that outcome and that peak of memory.
  Scenario& finish(const std::string& task, Outcome outcome, std::int64_t peak_mem_bytes);
  /// Ends the task with that result, at the present time.
  Scenario& finish(const std::string& task, Result result);
  /// Gives the worker news of its cache, as its staging of files would.
  Scenario& tell(const std::string& worker, CacheNews news);
  Scenario& kill_worker(const std::string& worker);
  Scenario& advance(Duration length);
  Scenario& use(const std::string& preset, const std::map<std::string, std::string>& values = {});

  /// From now on, a task that is told to stop goes on until `let_stop`, as if it used its grace.
  Scenario& stop_slowly();
  Scenario& let_stop(const std::string& task);
  /// While it is stalled, the journal confirms nothing.
  Scenario& stall_journal(bool stalled);
  /// The filter gives how many copies of a message arrive: 0 loses it, and 2 repeats it.
  void set_network(std::function<int(const Envelope&)> copies) { network_ = std::move(copies); }

  /// Returns the running tasks in the order in which they started.
  std::vector<std::string> running() const;
  /// Returns the tasks that have been told to stop, in that order.
  const std::vector<std::string>& stopped() const { return stopped_; }
  const std::vector<std::string>& started() const { return started_; }
  /// Returns the task's workers as a text such as `w1+w3`.
  std::string workers_of(const std::string& task) const;
  Resources granted_to(const std::string& task) const;
  /// Returns the value of a variable in the task's first process.
  std::string variable(const std::string& task, const std::string& name) const;
  /// Returns the state in the journal, which is `pending` for any task that has not ended.
  State state_of(const std::string& task) const;
  Explanation why(const std::string& job);
  std::size_t replies() const { return replies_; }
  /// Returns how many placements the policy has proposed.
  std::size_t placements() const { return placements_; }

 private:
  struct Process {
    std::string task;
    Address worker;
    AttemptId attempt{};
    Spawn spawn;
  };

  Scenario& add(worker::Hardware hardware);
  JobId id_of(const std::string& job) const;
  void settle();
  void check_machines();
  void post(Address from, Address to, Message message);
  void deliver(Envelope& envelope);
  void on_keeper_order(Address worker, const ToKeeper& order);
  void begin(Process process);
  void end(std::size_t process, Result result);
  void ask(Message request);
  std::string name_of(JobId job, Position position) const;

  TimePoint now_{std::chrono::hours{1}};
  std::map<Address, std::unique_ptr<Machine>> machines_;
  std::deque<Envelope> mail_;
  std::function<int(const Envelope&)> network_;
  TimePoint next_wake_ = never;
  std::optional<Batch> unconfirmed_;
  bool journal_stalled_ = false;
  std::uint64_t rounds_ = 0;  ///< `settle` has gone round the machines so many times.
  std::uint64_t workers_ = 0;
  std::vector<std::pair<std::string, Indices>> jobs_;
  std::vector<Process> processes_;
  std::map<Address, std::deque<Process>> successors_;
  std::vector<std::string> started_;
  std::vector<std::string> stopped_;
  bool stops_slowly_ = false;
  std::map<std::string, State> states_;
  std::size_t replies_ = 0;
  std::size_t placements_ = 0;
  Explanation explanation_;
};

/// Loads plugins from the build. One that fails is not replaced, so it fails the test.
policy::PluginSource built_plugins();
/// Returns the settings of a built-in preset, with these values set.
Settings settings_of(const std::string& preset, const std::map<std::string, std::string>& values);

}  // namespace rota::test
