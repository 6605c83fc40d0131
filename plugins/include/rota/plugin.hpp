// This is the interface between Rota and a scheduling policy.
//
// A plugin is a shared object with one `ROTA_PLUGIN`. Rota calls it for a *pass* whenever something
// has changed. In a pass it walks the waiting jobs, asks where they would fit, and starts them or
// reserves a slot for them. It only proposes: whatever it does, no worker is overcommitted.
//
// Plugins are compatible at the source level. Rebuild one when `api_version` changes.
#pragma once

#include <map>
#include <memory>
#include <rota/pass.hpp>
#include <type_traits>

namespace rota::plugin {

inline constexpr std::uint32_t api_version = 3;

/// Gives the effective values of the parameters. It throws if it is asked for one that the plugin's
/// description does not list.
class Parameters {
 public:
  Parameters() = default;
  Parameters(const Parameters&) = delete;
  Parameters& operator=(const Parameters&) = delete;
  virtual ~Parameters() = default;

  /// Returns a count, a depth, a size in bytes, a ratio in thousandths, or a choice's place from 0.
  virtual std::int64_t number(std::string_view name) const = 0;
  virtual std::string text(std::string_view name) const = 0;
  bool flag(std::string_view name) const { return number(name) != 0; }
  /// Returns `no_limit` for the value `never`.
  Duration duration(std::string_view name) const { return Duration{number(name)}; }
};

/// A plugin derives its policy from this class. One object serves every pass until the preset is
/// changed or the scheduler restarts.
class Policy {
 public:
  Policy() = default;
  Policy(const Policy&) = delete;
  Policy& operator=(const Policy&) = delete;
  virtual ~Policy() = default;

  /// Runs one pass. If it throws, Rota replaces the plugin by `fcfs`.
  virtual void run(Pass& pass) = 0;
  /// Returns the policy's own figures, for `rota sim` and the metrics. An instance asks for them
  /// after each pass.
  virtual std::map<std::string, double> counters() const { return {}; }

  /// Just before a pass, these are told of each task that has started or ended since the last one
  /// began, in the order in which that happened. A new policy first hears of the tasks that run.
  virtual void on_task_started(const Pass& /*pass*/, const TaskInfo& /*task*/) {}
  virtual void on_task_ended(const Pass& /*pass*/, const TaskEnd& /*end*/) {}

  /// Returns all that the policy wants to remember, in at most 1 MiB. Rota asks soon after a pass,
  /// and stores the answer through restarts and changes of preset.
  virtual std::string save_state() const { return {}; }
  /// Takes the stored state back, before the first pass. If it throws, Rota sets the state aside
  /// and makes a new policy.
  virtual void restore_state(std::string_view /*state*/) {}

  /// Returns how long a task of the job should run in all, given that it `has_run` so long. That is
  /// for `rota show` and `rota wait`. The job's `shape` and `rules` are 0 here.
  virtual std::optional<Duration> expected_run_time(const JobInfo& /*job*/,
                                                    Duration /*has_run*/) const {
    return std::nullopt;
  }
};

/// This declares a parameter. Rota parses, checks and shows its value.
struct Parameter {
  /// A `limit` is a duration or `never`, and a `ratio` a number such as 1.5.
  enum class Type : std::uint8_t { count, depth, duration, size, flag, choice, limit, ratio, text };

  std::string name;
  Type type = Type::count;
  std::string default_value;
  std::string meaning;
  std::int64_t least = 0;  ///< This and `most` are in the unit of `Parameters::number`.
  std::int64_t most = all;
  std::vector<std::string> choices = {};
};

/// This lists every parameter that a plugin reads.
struct Description {
  /// The plugin reads these of the shared `queue-depth`, `reservation-depth` and `max-wait`.
  std::vector<std::string> uses = {};
  /// These parameters are the plugin's own.
  std::vector<Parameter> declares = {};
  /// This names the layout of the policy's state, and is the name of its class by default. State
  /// that was stored under another name is set aside, so change it when the layout changes.
  std::string state_format = {};

  // `ROTA_PLUGIN` sets these, so that a policy pays only for the functions that it overrides.
  bool follows_tasks = false;
  bool expects_run_times = false;
};

/// Returns the description of a policy's class, which has that name.
template <class Own>
Description description_of(const char* name) {
  // A function that the class does not override is still a member of `Policy`.
  constexpr bool ignores_tasks = requires {
    requires std::is_same_v<decltype(&Own::on_task_started), decltype(&Policy::on_task_started)>;
    requires std::is_same_v<decltype(&Own::on_task_ended), decltype(&Policy::on_task_ended)>;
  };
  constexpr bool keeps_nothing = requires {
    requires std::is_same_v<decltype(&Own::save_state), decltype(&Policy::save_state)>;
  };
  constexpr bool expects_nothing = requires {
    requires std::is_same_v<decltype(&Own::expected_run_time),
                            decltype(&Policy::expected_run_time)>;
  };
  auto description = Own::describe();
  description.follows_tasks = !ignores_tasks;
  description.expects_run_times = !expects_nothing;
  if (!keeps_nothing && description.state_format.empty()) description.state_format = name;
  return description;
}

}  // namespace rota::plugin

/// Exports a `Policy` that has a constructor from `const Parameters&` and a static
/// `Description describe()`.
#define ROTA_PLUGIN(PolicyClass)                                                          \
  extern "C" __attribute__((visibility("default"))) std::uint32_t rota_plugin_version() { \
    return ::rota::plugin::api_version;                                                   \
  }                                                                                       \
  extern "C" __attribute__((visibility("default"))) void rota_plugin_describe(            \
      ::rota::plugin::Description& description) {                                         \
    description = ::rota::plugin::description_of<PolicyClass>(#PolicyClass);              \
  }                                                                                       \
  extern "C" __attribute__((visibility("default"))) void rota_plugin_create(              \
      const ::rota::plugin::Parameters& parameters,                                       \
      std::unique_ptr<::rota::plugin::Policy>& policy) {                                  \
    policy = std::make_unique<PolicyClass>(parameters);                                   \
  }
