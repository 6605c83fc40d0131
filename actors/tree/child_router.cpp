#include "actors/tree/child_router.hpp"

#include <fmt/core.h>

#include "actors/answering.hpp"
#include "actors/tree/archive.hpp"
#include "core/messages/screening.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "os/files.hpp"
#include "os/meter.hpp"
#include "transport/wire.hpp"

namespace rota::actors {
namespace {

constexpr Duration noticeable_absence = std::chrono::seconds{1};
/// The router asks a child for a sign of life under this number, which the queue never uses.
constexpr std::uint64_t check_number = 1;

/// Returns the envelope in a relay, once it has passed the same checks as one that came directly.
Envelope unwrap(const Relay& relay) {
  auto envelope = transport::from_frame(relay.frame);
  envelope.from = relay.client;
  if (!is_of_the_scheduler(envelope.to.role) || is_one_of<Relay>(envelope.message) ||
      !fault_in(envelope).empty())
    throw InputError("the request is malformed");
  return envelope;
}

/// A kind of message with which a child may answer its parent's queue.
template <class Kind>
concept ReplyOfAChild =
    std::is_constructible_v<decltype(FromChild::reply), std::in_place_type_t<Kind>>;

}  // namespace

void ChildRouter::on_message(Envelope& envelope, TimePoint now, Outbox& out) {
  now_ = now;
  if (!rows_ && !is_one_of<Children>(envelope.message)) {
    early_envelopes_.push_back(std::move(envelope));
    return;
  }
  dispatch(envelope, out);
  for (auto& early : std::exchange(early_envelopes_, {})) dispatch(early, out);
}

void ChildRouter::dispatch(Envelope& envelope, Outbox& out) {
  const auto caller = envelope.caller();
  try_to_answer(caller, out, [&] {
    handle_as<Role::child_router>(
        envelope.message,
        // Clients make these requests.
        [&](Relay& relay) { on_relay(caller, std::move(relay), out); },
        [&](const ListChildren&) { out.reply(caller, listing_of(all_children())); },
        // These come from the queue, from children and from the process.
        [&](Children& children) { on_children(children, out); },
        [&](ToChild& message) { on_to_child(envelope.request, message, out); },
        [&](ChildHello& hello) { on_hello(envelope.from, hello, out); },
        [&](const CheckSchedulers&) { on_schedulers_exited(out); },
        [&](const Disconnected& event) { on_disconnected(event.peer, out); });
  });
}

void ChildRouter::on_relay(const Caller& caller, Relay relay, Outbox& out) {
  if (caller.client.role == Role::child) {
    pass_up(caller.client, relay, out);
  } else {
    pass_down(caller, std::move(relay), out);
  }
}

TimePoint ChildRouter::on_idle(TimePoint now, Outbox& out) {
  if (std::exchange(must_match_, false) || now >= schedulers_due_) {
    schedulers_.match(*rows_, now, out);
    for (const auto child : schedulers_.watch(now, out)) check_on(child, out);
    schedulers_due_ = schedulers_.next_deadline();
  }
  auto wake = schedulers_due_;
  for (auto& [client, relayed] : clients_) {
    if (now >= relayed.report_absence_at) {
      relayed.report_absence_at = never;
      out.send(client, ChildAway{});
    }
    wake = std::min(wake, relayed.report_absence_at);
  }
  return wake;
}

const Address* ChildRouter::connection_of(JobId child) const {
  const auto row = rows_->find(child);
  if (row == rows_->end() || row->second.has_ended) return nullptr;
  const auto found = connections_.find(row->second.id());
  return found != connections_.end() ? &found->second : nullptr;
}

std::vector<ChildRow> ChildRouter::all_children() const {
  auto children = ended_children_in(folder_);
  const auto is_live = [&](JobId job) { return rows_->contains(job) && !rows_->at(job).has_ended; };
  std::erase_if(children, [&](const ChildRow& child) { return is_live(child.job); });
  // The unfinished children come last, so that a child which is retried gets its name back.
  for (const auto& [job, child] : *rows_) {
    if (is_live(job)) children.emplace_back(child).connected = connection_of(job) != nullptr;
  }
  return children;
}

void ChildRouter::on_children(Children& children, Outbox& out) {
  const auto before =
      std::exchange(rows_, std::map<JobId, ChildRow>{}).value_or(std::map<JobId, ChildRow>{});
  for (auto& child : children.rows) rows_->emplace(child.job, std::move(child));
  must_match_ = true;
  for (const auto& [job, child] : before) {
    const auto row = rows_->find(job);
    if (row != rows_->end() && row->second.life == child.life) continue;
    connections_.erase(child.id());
    if (row == rows_->end()) resend_requests(job, out);
  }
}

void ChildRouter::on_hello(const Address& from, const ChildHello& hello, Outbox& out) {
  const auto child = hello.child;
  const auto row = rows_->find(child.job);
  if (row == rows_->end() || row->second.id() != child || !schedulers_.is_wanted(row->second))
    return;
  connections_[child] = from;
  out.send(Role::queue, ChildConnected{child});
  resend_requests(child.job, out);
  schedulers_.on_connected(child.job, now_);
  must_match_ = true;
  check_on(child.job, out);
}

void ChildRouter::check_on(JobId child, Outbox& out) {
  const auto connection = connections_.lower_bound({child, 0});
  if (connection != connections_.end() && connection->first.job == child)
    send_as_parent(connection->second, check_number, GetStatus{}, out);
}

void ChildRouter::on_schedulers_exited(Outbox& out) {
  must_match_ = true;
  for (const auto child : schedulers_.collect_exits(now_, out)) {
    if (!rows_->contains(child)) resend_requests(child, out);
  }
}

void ChildRouter::on_disconnected(const Address& peer, Outbox& out) {
  std::erase_if(connections_, [&](const auto& entry) { return entry.second == peer; });
  const auto relayed = clients_.extract(peer);
  if (const auto* connection = relayed ? connection_of(relayed.mapped().child) : nullptr)
    out.send(*connection, Relay{.client = peer});
}

void ChildRouter::pass_down(const Caller& caller, Relay relay, Outbox& out) {
  relay.client = caller.client;
  if (relay.path.starts_with('/') && path_ != "/") {
    if (!(relay.path + "/").starts_with(path_ + "/"))
      throw InputError(
          fmt::format("{} is not below this instance, {}: address the root with --dir, or leave "
                      "out the first /",
                      in_quotes(relay.path), path_));
    relay.path.erase(0, path_.size());
  }
  const auto [name, rest] = split_first_name(relay.path);
  if (name.empty()) {
    out.envelopes().push_back(unwrap(relay));
    return;
  }
  if (caller.client == parent_as_client) throw InputError("the request is malformed");
  relay.path = rest;
  const auto live = std::ranges::find_if(*rows_, [&, &name = name](const auto& entry) {
    return !entry.second.has_ended &&
           (entry.second.name == name || std::to_string(raw(entry.first)) == name);
  });
  send_to(live != rows_->end() ? live->first : find_child(folder_, all_children(), name, path_),
          caller, std::move(relay), out);
}

// A request for a child that is ending waits until its scheduler has let go of its folder.
void ChildRouter::send_to(JobId child, const Caller& caller, Relay relay, Outbox& out) {
  if (!rows_->contains(child) && !schedulers_.has_process(child)) {
    clients_.erase(caller.client);
    if (caller.request != 0)
      out.reply(caller,
                answer_from_records(folder_.child(child), relay.path, unwrap(relay).message));
    return;
  }
  const auto* connection = connection_of(child);
  auto& relayed = clients_[caller.client];
  relayed.child = child;
  if (caller.request != 0) {
    relayed = {.child = child,
               .request = caller.request,
               .unanswered = relay,
               .report_absence_at = connection != nullptr ? never : now_ + noticeable_absence};
  }
  if (connection != nullptr)
    out.envelopes().push_back(
        {{Role::child_router}, *connection, caller.request, std::move(relay)});
}

void ChildRouter::resend_requests(JobId child, Outbox& out) {
  std::vector<std::pair<Caller, Relay>> open;
  for (auto& [client, relayed] : clients_) {
    if (relayed.child == child && relayed.unanswered)
      open.emplace_back(Caller{client, relayed.request}, *relayed.unanswered);
  }
  for (auto& entry : open) {
    const auto& caller = entry.first;
    auto& relay = entry.second;
    try_to_answer(caller, out, [&] {
      auto envelope = transport::from_frame(relay.frame);
      if (auto* submit = std::get_if<Submit>(&envelope.message)) submit->repeat = true;
      relay.frame = transport::to_frame(envelope);
      send_to(child, caller, std::move(relay), out);
    });
  }
}

void ChildRouter::on_to_child(std::uint64_t number, ToChild& message, Outbox& out) {
  const auto connection = connections_.find(message.child);
  if (connection == connections_.end()) return;
  send_as_parent(
      connection->second, number,
      std::visit([](auto& request) { return Message{std::move(request)}; }, message.request), out);
}

void ChildRouter::send_as_parent(const Address& child, std::uint64_t number, Message request,
                                 Outbox& out) {
  const os::Busy busy{Work::codec};
  const Envelope inner{parent_as_client, {Role::queue}, number, std::move(request)};
  out.envelopes().push_back(
      {{Role::child_router},
       child,
       number,
       Relay{.client = parent_as_client, .frame = transport::to_frame(inner)}});
}

void ChildRouter::pass_to_queue(const Address& from, const Relay& relay, Outbox& out) {
  const auto child =
      std::ranges::find(connections_, from, [](const auto& entry) { return entry.second; });
  if (child == connections_.end()) return;
  const os::Busy busy{Work::codec};
  auto envelope = transport::from_frame(relay.frame);
  if (const auto* status = std::get_if<Status>(&envelope.message)) {
    schedulers_.on_answered(child->first.job, status->settings.worker_timeout(), now_);
    must_match_ = true;
  }
  const auto* page = std::get_if<Collected>(&envelope.message);
  if (page != nullptr && !std::ranges::all_of(page->news, is_sound)) return;
  handle(envelope.message, [&](ReplyOfAChild auto& reply) {
    out.envelopes().push_back({.from = {Role::child_router},
                               .to = {Role::queue},
                               .request = envelope.request,
                               .message = FromChild{child->first, std::move(reply)}});
  });
}

void ChildRouter::pass_up(const Address& from, const Relay& relay, Outbox& out) {
  if (relay.client == parent_as_client) {
    pass_to_queue(from, relay, out);
    return;
  }
  const auto relayed = clients_.find(relay.client);
  if (relayed == clients_.end()) return;
  auto envelope = transport::from_frame(relay.frame);
  envelope.to = relay.client;
  if (envelope.request == relayed->second.request) relayed->second.unanswered.reset();
  out.envelopes().push_back(std::move(envelope));
}

}  // namespace rota::actors
