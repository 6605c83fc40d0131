#include "actors/tree/link_thread.hpp"

#include <array>

#include "client/destination.hpp"
#include "os/meter.hpp"
#include "transport/wire.hpp"

namespace rota::actors {

void LinkThread::start() {
  thread_ = std::thread{[this] {
    try {
      serve();
    } catch (const std::exception& error) {
      router_.post(Role::process, Quit{1, "cannot reach the instance in " + folder_.string() +
                                              ": " + error.what()});
    }
  }};
}

void LinkThread::finish() {
  if (const std::lock_guard lock{mutex_}; std::exchange(finishing_, true)) return;
  wakeup_.signal();
  if (thread_.joinable()) thread_.join();
}

void LinkThread::send(const Envelope& envelope) {
  auto frame = [&] {
    const os::Busy busy{Work::codec};
    return transport::to_frame(envelope);
  }();
  std::unique_lock lock{mutex_};
  outgoing_.emplace_back(envelope.to, std::move(frame));
  const bool is_first = outgoing_.size() == 1;
  lock.unlock();
  if (is_first) wakeup_.signal();
}

void LinkThread::serve() {
  const auto link = transport::dial(self_, client::locator({.folder = folder_}));
  const os::Busy busy{Work::transport, SerialUnit::other};
  bool has_connected = false;
  for (bool is_last = false; !is_last;) {
    std::array<pollfd, 1> watched{{{wakeup_.descriptor(), POLLIN}}};
    link->wait(watched, endless, [&](Envelope& envelope) {
      has_connected = has_connected || is_one_of<Connected>(envelope.message);
      receive_(envelope);
    });
    wakeup_.clear();
    std::unique_lock lock{mutex_};
    is_last = finishing_;
    if (!has_connected) continue;
    auto outgoing = std::exchange(outgoing_, {});
    lock.unlock();
    for (auto& [to, frame] : outgoing) link->send(to, std::move(frame));
  }
}

}  // namespace rota::actors
