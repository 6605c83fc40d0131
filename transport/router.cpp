#include "transport/router.hpp"

#include "core/messages/screening.hpp"
#include "os/meter.hpp"
#include "os/system.hpp"
#include "transport/sockets.hpp"
#include "transport/wire.hpp"

namespace rota::transport {

Router::Router(Link& link, Address self, std::function<void(const std::string&)> log)
    : link_(link), self_(self), log_(std::move(log)), connected_(self.role == Role::process) {
  watch(wakeup_.descriptor(), [this] {
    wakeup_.clear();
    return true;
  });
}

void Router::watch(int descriptor, std::function<bool()> on_ready) {
  watched_.push_back({descriptor, POLLIN, 0});
  watchers_.push_back(std::move(on_ready));
}

void Router::post(Envelope&& envelope) {
  const auto role = raw(envelope.to.role);
  for (const auto& detour : detours_) {
    if (detour(envelope)) return;
  }
  const bool is_foreign = is_of_a_descendant(envelope.to) && envelope.to != self_;
  if (role < mailboxes_.size() && mailboxes_[role] && !is_foreign) {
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
    if (is_first) wakeup_.signal();
  } else if (const auto* notice = std::get_if<Notice>(&envelope.message)) {
    log_(notice->text);
  } else if (const auto* request = std::get_if<ReadMeter>(&envelope.message)) {
    round_asked_ = request->round;
    wakeup_.signal();
  } else if (const auto* quit = std::get_if<Quit>(&envelope.message)) {
    const std::lock_guard lock{mutex_};
    if (!quit_) quit_ = *quit;
    wakeup_.signal();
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
    // The report comes from the addressee, because under `--split` the hub would refuse any other
    // sender.
    post({.from = envelope.to, .to = {Role::queue}, .message = Dropped{std::string{fault}}});
    return;
  }
  if (const auto* request = std::get_if<ReadMeter>(&message)) {
    round_asked_ = request->round;
    return;
  }
  // Every process reports on the same beat of the wall clock, and only after it has had work.
  if (usage_due_ == endless && !is_one_of<Usage>(message))
    usage_due_ = os::awake_time() + usage_beat - os::wall_now().time_since_epoch() % usage_beat;
  if (is_one_of<Disconnected>(message) && envelope.to.role == Role::queue) {
    // These actors also keep state for each peer that is connected.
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
    // A report goes at once, so that the accountant knows of this process before it does any work.
    usage_due_ = {};
  }
  post(std::move(envelope));
}

Envelope Router::take_usage() const {
  return {.from = self_,
          .to = {Role::metrics},
          .message = Usage{share(os::take_activity()), round_answered_}};
}

void Router::send_usage() {
  usage_due_ = endless;
  round_answered_ = round_asked_;
  if (connected_) post(take_usage());
}

Quit Router::serve() {
  const os::Busy busy{Work::transport,
                      self_.role == Role::process ? SerialUnit::hub : SerialUnit::other};
  const Link::Receiver receiver = [this](Envelope& envelope) { receive(envelope); };
  for (;;) {
    const auto timeout =
        usage_due_ == endless ? endless : std::max(usage_due_ - os::awake_time(), Duration{});
    link_.wait(watched_, timeout, receiver);
    for (std::size_t nth = 0; nth < watched_.size(); ++nth) {
      if (watched_[nth].revents != 0 && !watchers_[nth]()) watched_[nth].fd = -1;
    }
    if (round_asked_ != round_answered_ || os::awake_time() >= usage_due_) send_usage();
    std::unique_lock lock{mutex_};
    auto outgoing = std::exchange(outgoing_, {});
    const auto quit = quit_;
    lock.unlock();
    if (quit && self_.role != Role::process) {
      // This goes ahead of a worker's last report, after which the instance may end.
      const auto usage = take_usage();
      link_.send(usage.to, to_frame(usage));
    }
    for (auto& [to, frame] : outgoing) link_.send(to, std::move(frame));
    if (quit) return *quit;
  }
}

}  // namespace rota::transport
