#include "top/watcher.hpp"

#include "cli/output/describe.hpp"
#include "client/control.hpp"
#include "core/model/errors.hpp"
#include "os/clocks.hpp"
#include "top/gatherer.hpp"

namespace rota::top {
namespace {

using namespace std::chrono_literals;

/// A round that takes longer than this begins again, perhaps with a newer wish.
constexpr Duration longest_round = 10s;

/// Holds the connection to the instance that is being shown.
struct Connection {
  Connection(const client::Destination& destination, std::shared_ptr<client::Identity> identity)
      : client(destination, client::Client::Waits::for_ever, std::move(identity)) {}

  client::Client client;
  Gatherer gatherer{client};
};

}  // namespace

Watcher::Watcher(Wish first)
    : identity_(std::make_shared<client::Identity>(first.destination)), wish_(std::move(first)) {
  std::thread{[this] { run(); }}.detach();
}

void Watcher::wish_for(Wish wish) {
  const std::lock_guard lock{mutex_};
  wish_ = std::move(wish);
  has_orders_.notify_one();
}

void Watcher::act(const client::Destination& instance, Control request) {
  const std::lock_guard lock{mutex_};
  actions_.emplace_back(instance, std::move(request));
  has_orders_.notify_one();
}

News Watcher::take_news() {
  const std::lock_guard lock{mutex_};
  wakeup_.clear();
  return std::exchange(news_, {});
}

std::vector<Watcher::Action> Watcher::await_orders(TimePoint until, Wish& wish) {
  std::unique_lock lock{mutex_};
  has_orders_.wait_for(lock, std::max(until - os::steady_now(), Duration{}),
                       [&] { return wish_ != wish || !actions_.empty(); });
  wish = wish_;
  return std::exchange(actions_, {});
}

void Watcher::carry_out(const Action& action) {
  const auto& [instance, request] = action;
  std::string notice;
  try {
    client::Client client{instance, client::Client::Waits::a_while, identity_};
    client.set_deadline(os::steady_now() + longest_round);
    const auto done = client::control(client, request);
    notice = cli::change_text(request.verb, done.tasks);
    for (const auto& warning : done.warnings) notice += "; " + warning;
  } catch (const Error& error) {
    notice = error.what();
  }
  publish([&](News& news) { news.notice = std::move(notice); });
}

void Watcher::run() {
  std::optional<Connection> connection;
  Wish wish;
  for (TimePoint next_round{};;) {
    for (const auto& action : await_orders(next_round, wish)) carry_out(action);
    const auto began = os::steady_now();
    const auto show = [this](const Picture& picture) {
      publish([&](News& news) {
        news.picture = picture;
        news.problem = "";
      });
    };
    try {
      const bool is_new = !connection || connection->client.destination().at != wish.destination.at;
      if (is_new) {
        connection.emplace(wish.destination, identity_).client.on_absence([this] {
          publish(
              [](News& news) { news.problem = "waiting for the instance, which does not answer"; });
        });
      }
      connection->client.set_deadline(began + longest_round);
      auto picture = connection->gatherer.outline(wish);
      if (is_new) show(picture);
      connection->gatherer.complete(wish, picture);
      show(picture);
      // An instance that is slow to answer is busy, and is asked less often.
      next_round = began + std::clamp<Duration>(50 * (os::steady_now() - began), 1s, 3s);
    } catch (const std::exception& error) {
      publish([&](News& news) {
        if (!connection || connection->client.is_connected()) news.problem = error.what();
        news.is_replaced = !identity_->is_unchanged();
      });
      next_round = began + 1s;
    }
  }
}

}  // namespace rota::top
