#include "core/resource/input_relay.hpp"

#include <utility>

namespace rota::resource {
namespace {

/// A task waits this long for a client that is not known yet, as after a restart of the instance. A
/// client that is alive calls again each second.
constexpr Duration client_patience = std::chrono::seconds{60};

}  // namespace

void InputRelay::on_wanted(const InputWanted& wanted, TimePoint now, Outbox& out) {
  auto& feed = feeds_[wanted.job];
  feed.wanted = wanted;
  if (feed.client) {
    out.send(*feed.client, wanted);
  } else if (feed.give_up_at == never) {
    feed.give_up_at = now + client_patience;
  }
}

void InputRelay::on_input(Input& input, Address client, Outbox& out) {
  auto& feed = feeds_[input.place.job];
  feed.client = client;
  feed.give_up_at = never;
  if (input.place.attempt == AttemptId{}) {
    // The client only says that it feeds the job.
    if (feed.wanted) out.send(client, *feed.wanted);
    return;
  }
  if (feed.wanted && feed.wanted->attempt == input.place.attempt &&
      feed.wanted->offset == input.place.offset) {
    feed.wanted.reset();
    deliveries_.push_back(std::move(input));
  }
}

void InputRelay::on_client_gone(Address client) {
  for (auto& [job, feed] : feeds_) {
    if (feed.client != client) continue;
    feed.client.reset();
    feed.give_up_at = TimePoint::min();
  }
}

std::vector<Input> InputRelay::take_deliveries(TimePoint now) {
  for (auto& [job, feed] : feeds_) {
    if (feed.wanted && feed.give_up_at <= now) {
      deliveries_.push_back({.place = *feed.wanted});  // No bytes mean the end of the input.
      feed.wanted.reset();
    }
  }
  return std::exchange(deliveries_, {});
}

}  // namespace rota::resource
