#include "actors/policy/actor.hpp"

#include <fmt/core.h>

#include "config/presets/presets.hpp"
#include "core/model/text.hpp"
#include "os/meter.hpp"
#include "os/system.hpp"

namespace rota::actors {
namespace {

/// Shows to other threads, for as long as it lives, that the plugin is running.
class InsidePlugin {
 public:
  InsidePlugin(PluginActivity& activity, Duration timeout) : activity_(activity) {
    activity_.timeout = timeout;
    ++activity_.crossings;
  }
  InsidePlugin(const InsidePlugin&) = delete;
  InsidePlugin& operator=(const InsidePlugin&) = delete;
  ~InsidePlugin() { ++activity_.crossings; }

 private:
  PluginActivity& activity_;
};

/// Wraps a plugin's strategy, to show each pass to other threads and to measure it.
class WatchedStrategy : public policy::Strategy {
 public:
  WatchedStrategy(std::unique_ptr<policy::Strategy> inner, PluginActivity& activity,
                  Duration timeout)
      : inner_(std::move(inner)), activity_(activity), timeout_(timeout) {}

  void run_pass(policy::Planner& planner) override {
    const InsidePlugin inside{activity_, timeout_};
    const os::Busy busy{Work::policy};
    const auto began = os::awake_time();
    inner_->run_pass(planner);
    os::count_activity(
        [length = os::awake_time() - began](Activity& all) { all.passes.observe(length); });
  }
  Counters counters() const override { return inner_->counters(); }

  Abilities abilities() const override { return inner_->abilities(); }
  std::string save_state() const override {
    const InsidePlugin inside{activity_, timeout_};
    return inner_->save_state();
  }
  void restore_state(std::string_view bytes) override {
    const InsidePlugin inside{activity_, timeout_};
    inner_->restore_state(bytes);
  }
  std::optional<Duration> expected_run_time(const policy::OrderKey& job, const JobFacts& facts,
                                            const Request& request,
                                            Duration has_run) const override {
    const InsidePlugin inside{activity_, timeout_};
    return inner_->expected_run_time(job, facts, request, has_run);
  }

 private:
  std::unique_ptr<policy::Strategy> inner_;
  PluginActivity& activity_;
  Duration timeout_;
};

std::unique_ptr<policy::Strategy> load_strategy(const Settings& settings) {
  return open_plugin(settings.plugin).create(settings);
}

}  // namespace

plugin_host::PluginLibrary open_plugin(const std::string& plugin) {
  return {plugin, os::library_folder() / "plugins"};
}

policy::PluginSource installed_plugins() { return {load_strategy, fall_back}; }

Settings fall_back(const Settings& failed, const std::string& what) {
  Choice choice{.preset = "fcfs", .plugin = "fcfs"};
  for (const auto& parameter : config::parameters_of({})) {
    const auto value = failed.values.find(parameter.name);
    if (value != failed.values.end()) choice.values[parameter.name].text = value->second.text;
  }
  auto settings = config::resolve(choice, open_plugin(choice.plugin).describe()).settings;
  settings.fault = printable(fmt::format("plugin {} of preset {} {}, and was replaced by fcfs",
                                         failed.plugin, failed.preset, what));
  return settings;
}

std::unique_ptr<Machine> make_policy(PluginActivity& activity,
                                     std::function<std::string(const std::string&)> locate) {
  const auto load_watched = [&activity, locate = std::move(locate)](
                                const Settings& settings) -> std::unique_ptr<policy::Strategy> {
    const auto timeout = settings.duration("plugin-timeout", endless);
    const InsidePlugin inside{activity, timeout};
    return std::make_unique<WatchedStrategy>(open_plugin(locate(settings.plugin)).create(settings),
                                             activity, timeout);
  };
  return std::make_unique<policy::Policy>(policy::PluginSource{load_watched, fall_back});
}

}  // namespace rota::actors
