#pragma once

#include <map>
#include "actors/tree/schedulers.hpp"
#include "os/folder.hpp"

namespace rota::actors {

/// The actor that routes requests to children, both those of clients and the queue's own. It also
/// keeps their schedulers running, and answers from the folders of the children that have ended.
///
/// A client asks one thing at a time. The router keeps that request until the answer has passed,
/// and sends it again to a child that has restarted, just as the client itself would.
class ChildRouter : public Machine {
 public:
  ChildRouter(const os::Folder& folder, std::string path, StartScheduler start)
      : folder_(folder), path_(std::move(path)), schedulers_(std::move(start)) {}

  void on_message(Envelope& envelope, TimePoint now, Outbox& out) override;
  TimePoint on_idle(TimePoint now, Outbox& out) override;

 private:
  /// A client whose requests go to a child.
  struct RelayedClient {
    JobId child{};
    std::uint64_t request = 0;
    std::optional<Relay> unanswered;
    TimePoint report_absence_at = never;  ///< The client is then told that the child is away.
  };

  void dispatch(Envelope& envelope, Outbox& out);
  void on_children(Children& children, Outbox& out);
  void on_hello(const Address& from, const ChildHello& hello, Outbox& out);
  void on_disconnected(const Address& peer, Outbox& out);
  void on_relay(const Caller& caller, Relay relay, Outbox& out);
  /// Sends a client's request on towards the instance that its path names, which may be this one.
  void pass_down(const Caller& caller, Relay relay, Outbox& out);
  /// Hands a child's reply to whoever asked.
  void pass_up(const Address& from, const Relay& relay, Outbox& out);
  void pass_to_queue(const Address& from, const Relay& relay, Outbox& out);
  void on_to_child(std::uint64_t number, ToChild& message, Outbox& out);
  static void send_as_parent(const Address& child, std::uint64_t number, Message request,
                             Outbox& out);
  /// Asks the child for a sign of life.
  void check_on(JobId child, Outbox& out);
  void on_schedulers_exited(Outbox& out);
  /// Sends again each request for that child that is still unanswered.
  void resend_requests(JobId child, Outbox& out);
  void send_to(JobId child, const Caller& caller, Relay relay, Outbox& out);
  /// Returns null unless the child is connected and takes the requests of clients.
  const Address* connection_of(JobId child) const;
  std::vector<ChildRow> all_children() const;

  const os::Folder& folder_;
  std::string path_;
  TimePoint now_{};
  /// These are the children that the queue has listed. It is unset until the first list.
  std::optional<std::map<JobId, ChildRow>> rows_;
  std::vector<Envelope> early_envelopes_;  ///< These came before that first list.
  std::map<ChildId, Address> connections_;
  Schedulers schedulers_;
  bool must_match_ = false;  ///< The schedulers may differ from what the rows call for.
  TimePoint schedulers_due_ = never;
  std::map<Address, RelayedClient> clients_;
};

}  // namespace rota::actors
