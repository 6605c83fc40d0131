#include "actors/files/line.hpp"

#include <sys/eventfd.h>

#include "core/model/errors.hpp"
#include "os/meter.hpp"
#include "transport/wire.hpp"

namespace rota::actors {
namespace {

/// A request that is cut off this often counts as broken.
constexpr int most_sendings = 5;

}  // namespace

std::uint64_t DepotLine::send(Message request, Handler on_reply) {
  const bool carries_data = is_one_of<Fetch, Upload>(request);
  std::unique_lock lock{mutex_};
  const auto number = ++last_number_;
  lock.unlock();
  auto frame = transport::to_frame({self_, {Role::file_server}, number, std::move(request)});
  lock.lock();
  if (finishing_) return number;
  if (!wakeup_) wakeup_ = os::Fd{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  if (!wakeup_) os::throw_system_error("cannot make an eventfd");
  if (!thread_.joinable()) thread_ = std::thread{[this] { serve(); }};
  requests_[number] = {std::move(frame), std::move(on_reply), carries_data};
  eventfd_write(wakeup_.get(), 1);
  return number;
}

void DepotLine::withdraw(std::uint64_t number) {
  const std::lock_guard lock{mutex_};
  const auto found = requests_.find(number);
  if (found != requests_.end() && !found->second.is_sent) requests_.erase(found);
}

void DepotLine::finish() {
  std::unique_lock lock{mutex_};
  finishing_ = true;
  if (!thread_.joinable()) return;
  eventfd_write(wakeup_.get(), 1);
  lock.unlock();
  thread_.join();
}

void DepotLine::serve() {
  const os::Busy busy{Work::staging, Lane::other};
  const transport::Link::Receiver receiver = [this](Envelope& envelope) { receive(envelope); };
  std::unique_ptr<transport::Link> link;
  for (;;) {
    std::array<pollfd, 1> woken{{{wakeup_.get(), POLLIN}}};
    eventfd_t count = 0;
    eventfd_read(wakeup_.get(), &count);
    if (const std::lock_guard lock{mutex_}; finishing_) return;
    try {
      if (!link) link = transport::dial(self_, client::locator(instance_));
      if (connected_) transmit(*link);
      link->wait(woken, endless, receiver);
    } catch (const std::exception& error) {
      link.reset();
      connected_ = false;
      fail_all(error.what());
      const os::Busy idle{std::nullopt};
      poll(woken.data(), woken.size(), -1);
    }
  }
}

void DepotLine::transmit(transport::Link& link) {
  std::vector<std::string> frames;
  std::vector<std::uint64_t> hopeless;
  std::unique_lock lock{mutex_};
  auto under_way = static_cast<std::size_t>(std::ranges::count_if(requests_, [](const auto& entry) {
    return entry.second.is_sent && entry.second.carries_data;
  }));
  for (auto& [number, request] : requests_) {
    if (request.is_sent || (request.carries_data && under_way++ >= window_)) continue;
    request.is_sent = true;
    ++request.sendings > most_sendings ? hopeless.push_back(number)
                                       : frames.push_back(request.frame);
  }
  lock.unlock();
  for (auto& frame : frames) link.send({Role::file_server}, std::move(frame));
  for (const auto number : hopeless)
    answer(number,
           TransferFailure{TransferFailure::Kind::broken, "the connection breaks again and again"});
  if (!hopeless.empty()) eventfd_write(wakeup_.get(), 1);
}

void DepotLine::receive(Envelope& envelope) {
  if (is_one_of<Connected, Disconnected>(envelope.message)) {
    connected_ = is_one_of<Connected>(envelope.message);
    const std::lock_guard lock{mutex_};
    for (auto& [number, request] : requests_) request.is_sent = false;
  } else if (const auto* failure = std::get_if<Failure>(&envelope.message)) {
    fail_all(failure->message);
  } else {
    answer(envelope.request, std::move(envelope.message));
  }
}

void DepotLine::answer(std::uint64_t number, Message reply) {
  std::unique_lock lock{mutex_};
  const auto node = requests_.extract(number);
  lock.unlock();
  if (node) node.mapped().on_reply(std::move(reply));
}

void DepotLine::fail_all(const std::string& why) {
  std::unique_lock lock{mutex_};
  const auto requests = std::exchange(requests_, {});
  lock.unlock();
  for (const auto& [number, request] : requests)
    request.on_reply(TransferFailure{TransferFailure::Kind::broken, why});
}

}  // namespace rota::actors
