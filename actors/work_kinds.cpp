#include "actors/work_kinds.hpp"

namespace rota::actors {
namespace {

bool is_heartbeat(const Message& message) {
  if (const auto* report = std::get_if<Report>(&message))
    return report->exits.empty() && report->output.empty() && report->returned.empty() &&
           report->vacated.empty();
  const auto* orders = std::get_if<Orders>(&message);
  return orders != nullptr && orders->launches.empty() && orders->successors.empty() &&
         orders->recorded.empty() && orders->receipts.empty();
}

}  // namespace

SerialUnit serial_unit_of(Role actor) {
  switch (actor) {
    case Role::queue: return SerialUnit::queue;
    case Role::journal: return SerialUnit::journal;
    case Role::policy: return SerialUnit::policy;
    case Role::resource: return SerialUnit::resource;
    default: return SerialUnit::other;
  }
}

Work work_of(Role actor, const Message& message) {
  if (is_heartbeat(message)) return Work::control;
  if (is_one_of<Report, FromKeeper, Verdicts, OutputStored>(message)) return Work::reap;
  if (is_one_of<CheckAttempt, InputsFound>(message)) return Work::staging;
  if (is_one_of<Orders, Input>(message)) return Work::dispatch;
  if (is_one_of<Ready, Offer, Withdraw, Changes, Proposal, DependencyNews>(message))
    return Work::match;
  if (is_one_of<Progress, Write, Written, Stalled, Withdrawn, FromChild, Collect>(message))
    return Work::bookkeeping;
  const auto* relay = std::get_if<Relay>(&message);
  if (is_one_of<ToChild, PolicyMail>(message) ||
      (relay != nullptr && relay->client == parent_as_client))
    return Work::transport;
  if (const auto* lookup = std::get_if<Lookup>(&message);
      lookup != nullptr && std::holds_alternative<Submit>(lookup->request))
    return Work::submit;
  return actor == Role::queue && is_one_of<Submit>(message) ? Work::submit : Work::control;
}

Work batch_work_of(Role actor) {
  switch (actor) {
    case Role::queue:
    case Role::journal: return Work::bookkeeping;
    case Role::policy: return Work::match;
    case Role::resource: return Work::dispatch;
    case Role::worker: return Work::reap;
    default: return Work::control;
  }
}

}  // namespace rota::actors
