#include "transport/router.hpp"

#include <sys/eventfd.h>

#include "core/messages/screening.hpp"
#include "transport/wire.hpp"

namespace rota {

Router::Router(Link& link, std::function<void(const std::string&)> log)
    : link_(link), log_(std::move(log)), wakeup_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!wakeup_) throw_system_error("cannot make an eventfd");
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
  if (role < mailboxes_.size() && mailboxes_[role]) {
    mailboxes_[role](std::move(envelope));
  } else if (role < mailboxes_.size()) {
    auto frame = to_frame(envelope);
    std::unique_lock lock{mutex_};
    outgoing_.emplace_back(envelope.to, std::move(frame));
    const bool is_first = outgoing_.size() == 1;
    lock.unlock();
    if (is_first) wake();
  } else if (const auto* notice = std::get_if<Notice>(&envelope.message)) {
    log_(notice->text);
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

Quit Router::serve() {
  const Link::Receiver receive = [this](Envelope& envelope) {
    if (const auto fault = fault_in(envelope); !fault.empty()) {
      // A false sender would not pass the hub, so under `--split` this comes from the addressee.
      post({envelope.to, {Role::queue}, 0, Dropped{std::string{fault}}});
      return;
    }
    // Both the queue and the resource actor keep something for those who are connected.
    if (std::holds_alternative<Disconnected>(envelope.message) && envelope.to.role == Role::queue) {
      post(Role::resource, envelope.message);
    }
    if (std::holds_alternative<Connected>(envelope.message) && on_connected_) on_connected_();
    post(std::move(envelope));
  };
  for (;;) {
    link_.wait(watched_, endless, receive);
    for (std::size_t nth = 0; nth < watched_.size(); ++nth) {
      if (watched_[nth].revents != 0 && !watchers_[nth]()) watched_[nth].fd = -1;
    }
    std::unique_lock lock{mutex_};
    auto outgoing = std::exchange(outgoing_, {});
    const auto quit = quit_;
    lock.unlock();
    for (auto& [to, frame] : outgoing) link_.send(to, std::move(frame));
    if (quit) return *quit;
  }
}

}  // namespace rota
