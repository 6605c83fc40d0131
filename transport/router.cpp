#include "transport/router.hpp"

#include <sys/eventfd.h>

#include "core/messages/screening.hpp"
#include "os/meter.hpp"
#include "os/system.hpp"
#include "transport/wire.hpp"

namespace rota::transport {

Router::Router(Link& link, Address self, std::function<void(const std::string&)> log)
    : link_(link),
      self_(self),
      log_(std::move(log)),
      wakeup_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      connected_(self.role == Role::process) {
  if (!wakeup_) os::throw_system_error("cannot make an eventfd");
  watch(wakeup_.get(), [this] {
    eventfd_t count = 0;
    eventfd_read(wakeup_.get(), &count);
    return true;
  });
}

void Router::watch(int descriptor, std::function<bool()> on_ready) {
  watched_.push_back({descriptor, POLLIN, 0});
  watchers_.push_back(std::move(on_ready));
}

void Router::wake() { eventfd_write(wakeup_.get(), 1); }

void Router::post(Envelope&& envelope) {
  const auto role = raw(envelope.to.role);
  if (envelope.to.role == Role::client && detour_ && detour_(envelope)) return;
  if (role < mailboxes_.size() && mailboxes_[role]) {
    mailboxes_[role](std::move(envelope));
  } else if (role < mailboxes_.size()) {
    auto frame = [&] {
      const os::Busy busy{Work::codec};
      return to_frame(envelope);
    }();
    std::unique_lock lock{mutex_};
    outgoing_.emplace_back(envelope.to, std::move(frame));
    const bool is_first = outgoing_.size() == 1;
    lock.unlock();
    if (is_first) wake();
  } else if (const auto* notice = std::get_if<Notice>(&envelope.message)) {
    log_(notice->text);
  } else if (const auto* request = std::get_if<ReadMeter>(&envelope.message)) {
    round_asked_ = request->round;
    wake();
  } else if (const auto* quit = std::get_if<Quit>(&envelope.message)) {
    const std::lock_guard lock{mutex_};
    if (!quit_) quit_ = *quit;
    wake();
  }
}

Quit Router::run() {
  try {
    return serve();
  } catch (const std::exception& error) {
    return {1, error.what()};
  }
}

void Router::receive(Envelope& envelope) {
  const auto& message = envelope.message;
  if (const auto fault = fault_in(envelope); !fault.empty()) {
    // A false sender would not pass the hub, so under `--split` this comes from the addressee.
    post({envelope.to, {Role::queue}, 0, Dropped{std::string{fault}}});
    return;
  }
  if (const auto* request = std::get_if<ReadMeter>(&message)) {
    round_asked_ = request->round;
    return;
  }
  if (usage_due_ == endless && !is_one_of<Usage>(message))
    usage_due_ = os::steady_time() + usage_beat - os::wall_clock().time_since_epoch() % usage_beat;
  if (is_one_of<Disconnected>(message) && envelope.to.role == Role::queue) {
    // They too keep something for those who are connected.
    post(Role::resource, message);
    post(Role::metrics, message);
    post(Role::child_router, message);
    post(Role::file_server, message);
  } else if (is_one_of<Disconnected>(message) && envelope.to == self_ && envelope.from == self_) {
    connected_ = false;
  } else if (is_one_of<Connected>(message)) {
    if (on_connected_) on_connected_();
    connected_ = true;
    round_asked_ = 0;
    usage_due_ = {};  // So that the accountant knows of this process before it does any work.
  }
  post(std::move(envelope));
}

void Router::send_usage() {
  usage_due_ = endless;
  round_answered_ = round_asked_;
  if (connected_)
    post({self_, {Role::metrics}, 0, Usage{share(os::take_activity()), round_answered_}});
}

Quit Router::serve() {
  const os::Busy busy{Work::transport, self_.role == Role::process ? Lane::hub : Lane::other};
  const Link::Receiver receiver = [this](Envelope& envelope) { receive(envelope); };
  for (;;) {
    link_.wait(
        watched_,
        usage_due_ == endless ? endless : std::max(usage_due_ - os::steady_time(), Duration{}),
        receiver);
    for (std::size_t nth = 0; nth < watched_.size(); ++nth) {
      if (watched_[nth].revents != 0 && !watchers_[nth]()) watched_[nth].fd = -1;
    }
    if (round_asked_ != round_answered_ || os::steady_time() >= usage_due_) send_usage();
    std::unique_lock lock{mutex_};
    auto outgoing = std::exchange(outgoing_, {});
    const auto quit = quit_;
    lock.unlock();
    if (quit && self_.role != Role::process) {
      // Ahead of a worker's last report, after which the instance may end.
      const Envelope usage{
          self_, {Role::metrics}, 0, Usage{share(os::take_activity()), round_answered_}};
      link_.send(usage.to, to_frame(usage));
    }
    for (auto& [to, frame] : outgoing) link_.send(to, std::move(frame));
    if (quit) return *quit;
  }
}

}  // namespace rota::transport
