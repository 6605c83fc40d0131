#pragma once

#include <map>

#include "actors/tree/records.hpp"

namespace rota::actors {

/// Routes clients' requests to children, keeps the records of those that have ended, and answers
/// from them. It carries the queue's own requests to children too.
///
/// A client asks one thing at a time. Its request is kept until the answer has passed, and is sent
/// again to a child that has restarted, just as the client itself would.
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
  struct Guest {
    JobId child{};
    std::uint64_t request = 0;
    std::optional<Relay> unanswered;
    TimePoint tell_at = never;  ///< That it waits for the child.
  };

  void dispatch(Envelope& envelope, Outbox& out);
  void on_children(Children& children, Outbox& out);
  void on_hello(const Address& from, ChildHello& hello, Outbox& out);
  void on_disconnected(const Address& peer, Outbox& out);
  void pass_down(const Caller& caller, Relay relay, Outbox& out);
  void pass_up(const Address& from, const Relay& relay, Outbox& out);
  void on_to_child(std::uint64_t number, ToChild& message, Outbox& out);
  void welcome(const ChildRow& child, Outbox& out);
  /// For the child's guests whose requests are unanswered.
  void ask_again(JobId child, Outbox& out);
  void send_to(JobId child, const Caller& caller, Relay relay, Outbox& out);
  void keep(const PutRecords& request);
  ChildAccess access_of(const ChildId& child) const;
  /// Null unless that is the attempt which the queue awaits.
  const ChildRow* find(const ChildId& child) const;
  const Connection* connection_of(JobId child) const;
  std::vector<ChildRow> all_children() const;

  const os::Folder& folder_;
  std::string path_;
  TimePoint now_{};
  std::optional<std::map<JobId, ChildRow>> unfinished_;  ///< Unset until the queue has said.
  std::vector<Envelope> early_;
  std::map<ChildId, Connection> connections_;
  std::map<Address, Guest> guests_;
};

}  // namespace rota::actors
