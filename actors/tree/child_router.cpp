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

namespace fs = std::filesystem;

constexpr Duration noticeable_absence = std::chrono::seconds{1};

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
  if (!unfinished_ && !is_one_of<Children>(envelope.message)) {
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
        [&](const GetChildAccess& request) { out.reply(caller, access_of(request.child)); },
        [&](const GetRecords& request) { out.reply(caller, records_for(request)); },
        [&](const PutRecords& request) { out.reply(caller, store_records(request)); },
        // These come from the queue, from children and from the router.
        [&](Children& children) { on_children(children, out); },
        [&](ToChild& message) { on_to_child(envelope.request, message, out); },
        [&](ChildHello& hello) { on_hello(envelope.from, hello, out); },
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
  auto wake = never;
  for (auto& [client, relayed] : clients_) {
    if (now >= relayed.report_absence_at) {
      relayed.report_absence_at = never;
      out.send(client, ChildAway{});
    }
    wake = std::min(wake, relayed.report_absence_at);
  }
  return wake;
}

const ChildRow* ChildRouter::current_attempt(const ChildId& child) const {
  const auto found = unfinished_->find(child.job);
  return found != unfinished_->end() && found->second.attempt == child.attempt ? &found->second
                                                                               : nullptr;
}

const ChildRouter::Connection* ChildRouter::connection_of(JobId child) const {
  const auto row = unfinished_->find(child);
  if (row == unfinished_->end()) return nullptr;
  const auto found = connections_.find({child, row->second.attempt});
  return found != connections_.end() ? &found->second : nullptr;
}

std::vector<ChildRow> ChildRouter::all_children() const {
  auto children = children_in(folder_);
  std::erase_if(children, [&](const ChildRow& child) { return unfinished_->contains(child.job); });
  // The unfinished children come last, so that a child which is retried gets its name back.
  for (const auto& [job, child] : *unfinished_)
    children.emplace_back(child).connected = connection_of(job) != nullptr;
  return children;
}

void ChildRouter::on_children(Children& children, Outbox& out) {
  const auto before =
      std::exchange(unfinished_, std::map<JobId, ChildRow>{}).value_or(std::map<JobId, ChildRow>{});
  for (auto& child : children.rows) unfinished_->emplace(child.job, std::move(child));
  for (const auto& entry : before) {
    if (!unfinished_->contains(entry.first)) resend_requests(entry.first, out);
  }
  // A child can be quicker than the news that it has started.
  for (const auto& [job, child] : *unfinished_) {
    const auto earlier = before.find(job);
    const bool is_new = earlier == before.end() || !earlier->second.running ||
                        earlier->second.attempt != child.attempt;
    if (is_new && connection_of(job) != nullptr) welcome(child, out);
  }
}

void ChildRouter::on_hello(const Address& from, ChildHello& hello, Outbox& out) {
  const auto id = hello.child;
  connections_[id] = {from, std::move(hello)};
  if (const auto* child = current_attempt(id)) welcome(*child, out);
}

void ChildRouter::welcome(const ChildRow& child, Outbox& out) {
  out.send(Role::queue, ChildConnected{{child.job, child.attempt}});
  resend_requests(child.job, out);
  // A child on another machine gets a folder here too, so that it is still listed if it is lost.
  const auto folder = folder_.child(child.job);
  if (ChildInfo::read(folder)) return;
  fs::create_directories(folder.path());
  const ChildInfo info{.row = {.job = child.job,
                               .name = child.name,
                               .preset = child.preset,
                               .request = child.request,
                               .attempt = child.attempt},
                       .path = path_below(path_, child.name)};
  info.write(folder);
}

void ChildRouter::on_disconnected(const Address& peer, Outbox& out) {
  std::erase_if(connections_, [&](const auto& entry) { return entry.second.address == peer; });
  const auto relayed = clients_.extract(peer);
  if (const auto* connection = relayed ? connection_of(relayed.mapped().child) : nullptr)
    out.send(connection->address, Relay{.client = peer});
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
  const auto live = std::ranges::find(unfinished_->rbegin(), unfinished_->rend(), name,
                                      [](const auto& entry) { return entry.second.name; });
  send_to(live != unfinished_->rend() ? live->first : find_child(all_children(), name, path_).job,
          caller, std::move(relay), out);
}

void ChildRouter::send_to(JobId child, const Caller& caller, Relay relay, Outbox& out) {
  if (!unfinished_->contains(child)) {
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
        {{Role::child_router}, connection->address, caller.request, std::move(relay)});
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
  if (message.has_ended) {
    out.envelopes().push_back(
        {{Role::child_router},
         {Role::queue},
         number,
         FromChild{message.child,
                   collect_from_records(folder_.child(message.child.job), message.child.attempt,
                                        std::get<Collect>(message.request))}});
    return;
  }
  const auto connection = connections_.find(message.child);
  if (connection == connections_.end()) return;
  const os::Busy busy{Work::codec};
  const Envelope inner{
      parent_as_client,
      {Role::queue},
      number,
      std::visit([](auto& request) { return Message{std::move(request)}; }, message.request)};
  out.envelopes().push_back(
      {{Role::child_router},
       connection->second.address,
       number,
       Relay{.client = parent_as_client, .frame = transport::to_frame(inner)}});
}

void ChildRouter::pass_to_queue(const Address& from, const Relay& relay, Outbox& out) {
  const auto child =
      std::ranges::find(connections_, from, [](const auto& entry) { return entry.second.address; });
  if (child == connections_.end()) return;
  const os::Busy busy{Work::codec};
  auto envelope = transport::from_frame(relay.frame);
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

ChildAccess ChildRouter::access_of(const ChildId& child) const {
  const auto info = ChildInfo::read(folder_.child(child.job));
  if (current_attempt(child) == nullptr ||
      (info && info->ended && info->row.attempt == child.attempt))
    return {.ended = true};
  const auto* connection = connection_of(child.job);
  return connection != nullptr ? connection->hello.access : ChildAccess{};
}

RecordsPart ChildRouter::records_for(const GetRecords& request) const {
  return read_records(folder_.child(request.child.job).path(), request.name, request.offset);
}

// The records stay beside the child's folder until they are whole, so that those of an earlier
// attempt last until then.
Done ChildRouter::store_records(const PutRecords& request) {
  if (current_attempt(request.child) == nullptr)
    throw Error("the parent has given this attempt up");
  const auto folder = folder_.child(request.child.job).path();
  const auto partial = Path{folder} += fmt::format(".{}", request.child.attempt);
  if (!request.part.name.empty()) {
    write_records(partial, request.part);
  } else if (exists(partial)) {
    os::sync_folder(partial);
    fs::remove_all(folder);
    fs::rename(partial, folder);
    os::sync_folder(folder.parent_path());
  }
  return {};
}

}  // namespace rota::actors
