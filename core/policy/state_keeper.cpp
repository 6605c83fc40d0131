#include "core/policy/state_keeper.hpp"

#include <fmt/core.h>

#include "core/model/errors.hpp"
#include "core/model/text.hpp"

namespace rota::policy {
namespace {

constexpr Duration least_pause_between_saves = std::chrono::milliseconds{200};
/// At this rate, the largest state is written twice a minute.
constexpr Duration pause_for_each_byte = std::chrono::microseconds{30};

}  // namespace

std::string StateKeeper::fault_in(const PluginState& state) const {
  if (!state.problem.empty()) return state.problem;
  if (state.plugin != plugin_) return "it is from another plugin, " + state.plugin;
  if (state.format != format_) {
    return fmt::format("it is from another plugin, or another version: its format is {}, not {}",
                       in_quotes(state.format), in_quotes(format_));
  }
  return {};
}

bool StateKeeper::restore(const std::string& plugin, Strategy& strategy, Outbox& out) {
  plugin_ = plugin;
  format_ = strategy.abilities().state_format;
  warning_.clear();
  is_set_aside_ = false;
  is_stale_ = false;
  const auto stored = states_.find(PluginState::name_for(plugin));
  if (format_.empty() || stored == states_.end()) return true;
  auto fault = fault_in(stored->second);
  const bool is_untouched = !fault.empty();
  try {
    if (!is_untouched) strategy.restore_state(stored->second.bytes);
  } catch (...) {
    fault = "the plugin cannot read it (" + current_exception_text() + ")";
  }
  if (fault.empty()) return true;
  states_.erase(stored);
  out.send(Role::queue, StateNews{StateNews::Kind::set_aside, {.plugin = plugin}});
  warn("has been set aside, and the plugin begins afresh: " + fault, out);
  is_set_aside_ = true;
  return is_untouched;
}

void StateKeeper::save(const Strategy& strategy, TimePoint now, Outbox& out) {
  if (!std::exchange(is_stale_, false)) return;
  quiet_until_ = now + least_pause_between_saves;
  PluginState state{.plugin = plugin_, .format = format_};
  try {
    state.bytes = strategy.save_state();
  } catch (...) {
    warn("is not stored: the plugin cannot write it (" + current_exception_text() + ")", out);
    return;
  }
  const auto size = state.bytes.size();
  quiet_until_ = std::max(
      quiet_until_, now + pause_for_each_byte *
                              static_cast<std::int64_t>(std::min(size, PluginState::most_bytes)));
  if (size > PluginState::most_bytes) {
    warn(fmt::format("is too large, and is not stored: the most is {} bytes",
                     PluginState::most_bytes),
         out);
    return;
  }
  if (!is_set_aside_) warning_.clear();
  auto& known = states_[PluginState::name_for(plugin_)];
  if (known.plugin == plugin_ && known.bytes == state.bytes) return;
  known = state;
  out.send(Role::queue, StateNews{StateNews::Kind::changed, std::move(state)});
}

void StateKeeper::warn(const std::string& text, Outbox& out) {
  is_set_aside_ = false;
  const auto warning = printable("the state of plugin " + plugin_ + " " + text);
  if (std::exchange(warning_, warning) != warning) out.notice(warning);
}

}  // namespace rota::policy
