#include "daemon/provision/ssh_provisioner.hpp"

#include <algorithm>
#include <csignal>

#include "config/strings.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "os/system.hpp"

namespace rota::daemon::ssh {
namespace {

constexpr Duration review_interval = std::chrono::milliseconds{250};
/// More logins at once would swamp this machine, or a jump host.
constexpr std::ptrdiff_t most_logins_at_once = 32;

}  // namespace

Provisioner::Provisioner(const std::vector<WantedWorker>& workers, const LoginCommand& login,
                         ReadAccess read_access, std::optional<Path> folder)
    : read_access_(std::move(read_access)), folder_(std::move(folder)), access_(read_access_()) {
  for (const auto& worker : workers) hosts_.emplace_back(worker, login, access_);
}

void Provisioner::run() {
  const auto signals = os::catch_signals({SIGINT, SIGTERM, SIGHUP, SIGCHLD, SIGPIPE});
  os::raise_descriptor_limit();
  while (true) {
    while (const int signal = os::take_signal(signals)) on_signal(signal);
    if (!is_ending_) review_instance();
    advance_hosts();
    if (std::ranges::all_of(hosts_, &Host::is_finished)) break;
    wait(signals);
  }
  if (!is_ending_) throw Error("another `rota provision ssh` keeps every one of these hosts");
  if (!keeps_workers_) throw_if_workers_remain();
}

void Provisioner::advance_hosts() {
  const auto now = os::steady_now();
  for (auto& host : hosts_) host.advance(now);
  auto logins = std::ranges::count_if(hosts_, &Host::is_connecting);
  for (auto host = hosts_.begin(); host != hosts_.end() && logins < most_logins_at_once;) {
    const auto current = host++;
    if (!current->wants_to_connect(now)) continue;
    current->connect(now);
    ++logins;
    // The host goes to the back, so that hosts which are down cannot keep the others waiting.
    hosts_.splice(hosts_.end(), hosts_, current);
  }
}

void Provisioner::wait(const os::Fd& signals) const {
  std::vector<pollfd> watched{{.fd = signals.get(), .events = POLLIN}};
  for (const auto& host : hosts_) host.watch(watched);
  poll(watched.data(), watched.size(), os::poll_timeout_ms(review_interval));
}

void Provisioner::on_signal(int signal) {
  if (signal == SIGCHLD || signal == SIGPIPE) return;
  // A terminal that closes may send HUP more than once.
  if (signal == SIGHUP && is_ending_) return;
  is_ending_ = true;
  if (++signals_taken_ > 2) {
    for (auto& host : hosts_) host.let_go();
    return;
  }
  log_(signals_taken_ == 1 ? "ending: the workers stop their tasks, which are requeued, and leave"
                           : "ending: the workers kill their tasks");
  for (auto& host : hosts_) host.leave();
}

void Provisioner::review_instance() {
  const auto owner = folder_ ? os::Folder{*folder_}.owner() : std::nullopt;
  if (folder_ && (!owner || owner->stopped)) {
    is_ending_ = true;
    keeps_workers_ = owner && owner->has_kept_workers;
    log_(keeps_workers_ ? "ending: the instance has been stopped, and its workers stay for its "
                          "next start; the next `rota provision ssh` adopts them"
                        : "ending: the instance has been stopped");
    for (auto& host : hosts_) {
      if (keeps_workers_) {
        host.let_go();
      } else {
        host.leave();
      }
    }
    return;
  }
  const auto access = read_access_();
  // The file is empty or cut short while somebody copies it.
  if (access == access_ || !access.ends_with('\n')) return;
  access_ = access;
  log_("the access file has changed; sending it to the hosts");
  for (auto& host : hosts_) host.on_new_access();
}

void Provisioner::throw_if_workers_remain() const {
  std::vector<std::string> names;
  for (const auto& host : hosts_) {
    if (host.may_have_worker()) names.push_back(host.name());
  }
  if (names.empty()) return;
  std::ranges::sort(names);
  throw Error("a worker may still run on " + printable(config::join(names, ", ")) +
              ": it leaves at `rota stop`, and the next `rota provision ssh` adopts it");
}

}  // namespace rota::daemon::ssh
