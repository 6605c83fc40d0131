#pragma once

#include <map>

#include "actors/tree/records.hpp"

namespace rota::actors {

/// The actor that routes requests to children, both those of clients and the queue's own. It also
/// keeps the records of children that have ended, and answers from them.
///
/// A client asks one thing at a time. The router keeps that request until the answer has passed,
/// and sends it again to a child that has restarted, just as the client itself would.
class ChildRouter : public Machine {
 public:
  ChildRouter(const os::Folder& folder, std::string path)
      : folder_(folder), path_(std::move(path)) {}

  void on_message(Envelope& envelope, TimePoint now, Outbox& out) override;
  TimePoint on_idle(TimePoint now, Outbox& out) override;

 private:
  struct Connection {
    Address address;
    ChildHello hello;
  };
  /// A client whose requests go to a child.
  struct RelayedClient {
    JobId child{};
    std::uint64_t request = 0;
    std::optional<Relay> unanswered;
    TimePoint report_absence_at = never;  ///< The client is then told that the child is away.
  };

  void dispatch(Envelope& envelope, Outbox& out);
  void on_children(Children& children, Outbox& out);
  void on_hello(const Address& from, ChildHello& hello, Outbox& out);
  void on_disconnected(const Address& peer, Outbox& out);
  void on_relay(const Caller& caller, Relay relay, Outbox& out);
  /// Sends a client's request on towards the instance that its path names, which may be this one.
  void pass_down(const Caller& caller, Relay relay, Outbox& out);
  /// Hands a child's reply to whoever asked.
  void pass_up(const Address& from, const Relay& relay, Outbox& out);
  void pass_to_queue(const Address& from, const Relay& relay, Outbox& out);
  void on_to_child(std::uint64_t number, ToChild& message, Outbox& out);
  /// Tells the queue that the child has connected, and lets its clients' requests go on.
  void welcome(const ChildRow& child, Outbox& out);
  /// Sends again each request for that child that is still unanswered.
  void resend_requests(JobId child, Outbox& out);
  void send_to(JobId child, const Caller& caller, Relay relay, Outbox& out);
  RecordsPart records_for(const GetRecords& request) const;
  Done store_records(const PutRecords& request);
  ChildAccess access_of(const ChildId& child) const;
  /// Returns the child's row, or null unless that is the attempt which the queue awaits.
  const ChildRow* current_attempt(const ChildId& child) const;
  const Connection* connection_of(JobId child) const;
  std::vector<ChildRow> all_children() const;

  const os::Folder& folder_;
  std::string path_;
  TimePoint now_{};
  /// These are the children that have not ended. It is unset until the queue has first listed them.
  std::optional<std::map<JobId, ChildRow>> unfinished_;
  std::vector<Envelope> early_envelopes_;  ///< These came before that first list.
  std::map<ChildId, Connection> connections_;
  std::map<Address, RelayedClient> clients_;
};

}  // namespace rota::actors
