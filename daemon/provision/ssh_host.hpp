#pragma once

#include "actors/log.hpp"
#include "core/model/time.hpp"
#include "daemon/provision/ssh_command.hpp"
#include "daemon/provision/ssh_connection.hpp"

namespace rota::daemon::ssh {

/// Describes the worker that one host is to run.
struct WantedWorker {
  std::string host;  ///< This is what ssh is given.
  /// The host runs at most one worker with this tag, however many attendants ask for it.
  std::string tag;
  std::vector<std::string> options;
};

/// Keeps one host's worker running, over one connection after another.
///
/// Invariant: it has at most one connection, and starts no worker once it has been told to leave.
class Host {
 public:
  /// `access` is the text of the access file. Call `on_new_access` when that has changed.
  Host(WantedWorker wanted, const LoginCommand& login, const std::string& access);

  bool wants_to_connect(TimePoint now) const;
  void connect(TimePoint now);
  /// Says whether a connection has begun, and its attendant is not yet ready.
  bool is_connecting() const { return connection_ && !is_attendant_ready_; }
  void watch(std::vector<pollfd>& watched) const;
  /// Handles all that has happened since the last call.
  void advance(TimePoint now);

  void on_new_access();
  /// Tells the worker to leave. A second call makes it kill its tasks without their grace period.
  void leave();
  /// Closes the connection, and lets the worker run on.
  void let_go();

  /// Says whether nothing more will be done for this host.
  bool is_finished() const { return is_finished_; }
  /// Says whether a worker may run there which no other command keeps.
  bool may_have_worker() const { return may_have_worker_; }
  const std::string& name() const { return wanted_.host; }

 private:
  static constexpr Duration first_pause = std::chrono::seconds{1};

  void on_news(const News& news, TimePoint now);
  void send_first_orders();
  void on_worker_log(std::string_view line);
  std::string explain_end(int status) const;
  /// Drops the connection, and decides whether and when to make another.
  void on_connection_over(const std::string& reason, TimePoint now);

  WantedWorker wanted_;
  const LoginCommand& login_;
  const std::string& access_;
  actors::Log log_;

  std::optional<Connection> connection_;
  TimePoint connected_at_{};
  bool is_attendant_ready_ = false;
  std::optional<std::string> worker_end_;  ///< The attendant has said that the worker ended so.
  TimePoint join_expected_by_ = never;

  TimePoint next_try_ = TimePoint::min();
  Duration pause_ = first_pause;
  int leave_orders_ = 0;
  bool is_last_try_ = false;  ///< The connection was made only to tell the worker to leave.
  bool may_have_worker_ = false;
  bool is_finished_ = false;
};

}  // namespace rota::daemon::ssh
