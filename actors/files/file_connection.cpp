#include "actors/files/file_connection.hpp"

#include <sys/eventfd.h>

#include "core/model/errors.hpp"
#include "os/meter.hpp"
#include "transport/relay.hpp"

namespace rota::actors {
namespace {

/// A request fails as `broken` once the connection has broken under it this often.
constexpr int most_sends = 5;

}  // namespace

std::uint64_t FileConnection::send(Message request, Handler on_reply, const std::string& at) {
  const bool carries_data = is_one_of<Fetch, Upload>(request);
  std::unique_lock lock{mutex_};
  const auto number = ++last_number_;
  lock.unlock();
  const auto server = is_one_of<FetchResults>(request) ? Role::queue : Role::file_server;
  Envelope envelope{self_, {server}, number, std::move(request)};
  if (!at.empty() && at != "/") envelope = transport::relayed_to(at, envelope);
  auto frame = transport::to_frame(envelope);
  lock.lock();
  if (stop_source_.stop_requested()) return number;
  if (!wakeup_) wakeup_ = os::Fd{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  if (!wakeup_) os::throw_system_error("cannot make an eventfd");
  if (!thread_.joinable()) thread_ = std::jthread{[this] { serve(); }};
  requests_[number] = {.frame = std::move(frame),
                       .to = envelope.to.role,
                       .on_reply = std::move(on_reply),
                       .carries_data = carries_data};
  eventfd_write(wakeup_.get(), 1);
  return number;
}

void FileConnection::withdraw(std::uint64_t number) {
  const std::lock_guard lock{mutex_};
  const auto found = requests_.find(number);
  if (found != requests_.end() && !found->second.is_sent) requests_.erase(found);
}

void FileConnection::finish() {
  std::unique_lock lock{mutex_};
  stop_source_.request_stop();  // The lock keeps `send` from starting a thread after this.
  lock.unlock();
  if (thread_.joinable()) thread_.join();
}

void FileConnection::serve() {
  const os::Busy busy{Work::staging, SerialUnit::other};
  const transport::Link::Receiver receiver = [this](Envelope& envelope) { receive(envelope); };
  const std::stop_callback wake{stop_source_.get_token(),
                                [this] { eventfd_write(wakeup_.get(), 1); }};
  std::unique_ptr<transport::Link> link;
  for (;;) {
    std::array<pollfd, 1> woken{{{wakeup_.get(), POLLIN}}};
    eventfd_t count = 0;
    eventfd_read(wakeup_.get(), &count);
    if (stop_source_.stop_requested()) return;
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

void FileConnection::transmit(transport::Link& link) {
  std::vector<std::pair<Role, std::string>> frames;
  std::vector<std::uint64_t> given_up;
  std::unique_lock lock{mutex_};
  auto under_way = static_cast<std::size_t>(std::ranges::count_if(requests_, [](const auto& entry) {
    return entry.second.is_sent && entry.second.carries_data;
  }));
  // The child router repeats only one request of each client when a child restarts.
  const auto is_relayed = [](const Request& request) { return request.to == Role::child_router; };
  bool is_relaying = std::ranges::any_of(requests_, [&](const auto& entry) {
    return entry.second.is_sent && is_relayed(entry.second);
  });
  for (auto& [number, request] : requests_) {
    if (is_relayed(request) && std::exchange(is_relaying, true)) continue;
    if (request.is_sent || (request.carries_data && under_way++ >= window_)) continue;
    request.is_sent = true;
    if (++request.send_count > most_sends) {
      given_up.push_back(number);
    } else {
      frames.emplace_back(request.to, request.frame);
    }
  }
  lock.unlock();
  for (auto& [to, frame] : frames) link.send({to}, std::move(frame));
  for (const auto number : given_up)
    answer(number,
           TransferFailure{TransferFailure::Kind::broken, "the connection breaks again and again"});
  // The requests that were given up have left room in the window.
  if (!given_up.empty()) eventfd_write(wakeup_.get(), 1);
}

void FileConnection::receive(Envelope& envelope) {
  if (is_one_of<Connected, Disconnected>(envelope.message)) {
    connected_ = is_one_of<Connected>(envelope.message);
    const std::lock_guard lock{mutex_};
    for (auto& [number, request] : requests_) request.is_sent = false;
  } else if (const auto* failure = std::get_if<Failure>(&envelope.message)) {
    if (envelope.request == 0) fail_all(failure->message);
    answer(envelope.request, TransferFailure{TransferFailure::Kind::broken, failure->message});
  } else {
    answer(envelope.request, std::move(envelope.message));
  }
}

void FileConnection::answer(std::uint64_t number, Message reply) {
  std::unique_lock lock{mutex_};
  const auto node = requests_.extract(number);
  lock.unlock();
  if (node) node.mapped().on_reply(std::move(reply));
}

void FileConnection::fail_all(const std::string& why) {
  std::unique_lock lock{mutex_};
  const auto requests = std::exchange(requests_, {});
  lock.unlock();
  for (const auto& [number, request] : requests)
    request.on_reply(TransferFailure{TransferFailure::Kind::broken, why});
}

}  // namespace rota::actors
