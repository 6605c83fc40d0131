#include "daemon/provision/ssh_host.hpp"

#include <fmt/core.h>

#include "core/model/errors.hpp"
#include "core/model/text.hpp"

namespace rota::daemon::ssh {
namespace {

/// The pause doubles up to this. A connection that has lasted as long begins the pauses anew.
constexpr Duration longest_pause = std::chrono::minutes{1};
/// ssh's own timeout does not cover a login script that hangs.
constexpr Duration time_to_log_in = std::chrono::minutes{1};
constexpr Duration time_to_join = std::chrono::seconds{15};

}  // namespace

Host::Host(WantedWorker wanted, const LoginCommand& login, const std::string& access)
    : wanted_(std::move(wanted)),
      login_(login),
      access_(access),
      log_(actors::log_as(wanted_.host)) {}

bool Host::wants_to_connect(TimePoint now) const {
  return !is_finished_ && !connection_ && (now >= next_try_ || leave_orders_ > 0);
}

void Host::connect(TimePoint now) {
  connected_at_ = now;
  is_last_try_ = leave_orders_ > 0;
  try {
    connection_.emplace(login_.words_for(wanted_.host));
  } catch (const Error& error) {
    on_connection_over(error.what(), now);
  }
}

void Host::watch(std::vector<pollfd>& watched) const {
  if (connection_) connection_->watch(watched);
}

void Host::advance(TimePoint now) {
  if (!connection_) return;
  for (const auto& news : connection_->exchange()) {
    if (connection_) on_news(news, now);
  }
  if (!connection_) return;
  if (const auto status = connection_->status()) {
    on_connection_over(explain_end(*status), now);
  } else if (is_connecting() && now >= connected_at_ + time_to_log_in) {
    on_connection_over("the login has not finished in " + duration_text(time_to_log_in), now);
  } else if (now >= join_expected_by_) {
    join_expected_by_ = never;
    log_(
        "the worker has not joined yet: the instance must be running, and the host must be able "
        "to reach its address");
  }
}

void Host::on_news(const News& news, TimePoint now) {
  if (news.name == news::ready) {
    is_attendant_ready_ = true;
    send_first_orders();
  } else if (news.name == news::running) {
    may_have_worker_ = true;
    if (news.text.starts_with("started")) join_expected_by_ = now + time_to_join;
    log_(news.text);
  } else if (news.name == news::log) {
    on_worker_log(news.text);
  } else if (news.name == news::ended) {
    may_have_worker_ = false;
    worker_end_ = news.text;
  } else if (news.name == news::replaced) {
    may_have_worker_ = false;
    log_(
        "another `rota provision ssh` has taken this host's worker over, and keeps it from now on");
    let_go();
  }
}

void Host::send_first_orders() {
  if (!connection_) return;
  connection_->send({order::access, access_});
  for (const auto& option : wanted_.options) connection_->send({order::option, option});
  connection_->send({leave_orders_ > 0 ? order::adopt : order::start, wanted_.tag});
  for (int sent = 0; sent < leave_orders_; ++sent) connection_->send({order::leave, ""});
  // The connection may be cut before the news of the start has come.
  may_have_worker_ = true;
}

void Host::on_worker_log(std::string_view line) {
  // The line begins with the worker's time and name, and this log adds its own.
  if (const auto colon = line.find(": "); colon != std::string_view::npos)
    line.remove_prefix(colon + 2);
  if (line.starts_with("joined")) join_expected_by_ = never;
  log_(std::string{line});
}

std::string Host::explain_end(int status) const {
  if (worker_end_) return *worker_end_;
  const auto complaint = connection_ ? connection_->complaint() : "";
  if (!is_attendant_ready_) return login_.explain_failure(wanted_.host, status, complaint);
  const auto cause = complaint.empty() ? fmt::format("status {}", status) : complaint;
  if (status == 1) return "`rota` has failed on the host (" + cause + ")";
  return "the connection was cut (" + cause + "), which does not stop the worker";
}

void Host::on_connection_over(const std::string& reason, TimePoint now) {
  if (is_attendant_ready_ && now - connected_at_ >= longest_pause) pause_ = first_pause;
  if (leave_orders_ > 0) {
    log_(reason);
    is_finished_ = is_last_try_ || !may_have_worker_;
  } else {
    log_(reason + "; trying again in " + duration_text(pause_));
    next_try_ = now + pause_;
    pause_ = std::min(2 * pause_, longest_pause);
  }
  connection_.reset();
  is_attendant_ready_ = false;
  worker_end_.reset();
  join_expected_by_ = never;
}

void Host::on_new_access() {
  if (connection_ && is_attendant_ready_) connection_->send({order::access, access_});
}

void Host::leave() {
  ++leave_orders_;
  join_expected_by_ = never;
  if (connection_ && is_attendant_ready_) {
    connection_->send({order::leave, ""});
  } else if (!may_have_worker_) {
    let_go();
  } else if (connection_) {
    is_last_try_ = true;
  }
}

void Host::let_go() {
  connection_.reset();
  is_finished_ = true;
}

}  // namespace rota::daemon::ssh
