#include "core/worker/policy_process.hpp"

namespace rota::worker {

void PolicyProcess::start(WorkerId address, const Hardware& hardware, Outbox& out) {
  constexpr std::uint64_t most_output_bytes = 4096;
  stop(out);
  if (!hardware.policy_process) return;
  auto spawn = *hardware.policy_process;
  spawn.command +=
      join_words({std::to_string(raw(hardware.instance)), std::to_string(raw(address))});
  spawn.output = {.limit_bytes = most_output_bytes, .credit_bytes = 2 * most_output_bytes};
  spawn.request.each = {};
  wanted_ = attempt_id(0, ++last_id_);
  running_.insert(*wanted_);
  printed_.clear();
  out.send(Role::launcher, ToKeeper{*wanted_, std::move(spawn)});
}

void PolicyProcess::stop(Outbox& out) {
  if (const auto id = std::exchange(wanted_, std::nullopt))
    out.send(Role::launcher, ToKeeper{*id, Terminate{.at_once = true}});
}

std::optional<Result> PolicyProcess::on_keeper_event(const FromKeeper& event) {
  const auto* ended = std::get_if<Result>(&event.event);
  if (ended != nullptr) running_.erase(event.attempt);
  if (event.attempt != wanted_) return std::nullopt;
  if (const auto* printed = std::get_if<Printed>(&event.event)) printed_ += printed->bytes;
  if (ended == nullptr) return std::nullopt;
  wanted_.reset();
  auto result = *ended;
  printed_.erase(printed_.find_last_not_of('\n') + 1);
  if (result.message.empty()) result.message = printed_.substr(printed_.rfind('\n') + 1);
  return result;
}

}  // namespace rota::worker
