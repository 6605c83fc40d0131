#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "client/identity.hpp"
#include "os/wakeup.hpp"
#include "top/picture.hpp"

namespace rota::top {

/// Holds what the watcher has found since the screen last asked.
struct News {
  std::optional<Picture> picture;
  std::optional<std::string> problem;  ///< An empty text says that the instance answers again.
  std::optional<std::string> notice;   ///< This is the outcome of an action.
  bool is_replaced = false;  ///< A new instance has the place, and gives the ids to other jobs.
};

/// Is the thread that talks to the instance. It may be waiting for an answer at any time, so it is
/// never joined: the program ends around it.
class Watcher {
 public:
  explicit Watcher(Wish first);

  void wish_for(Wish wish);
  void act(const client::Destination& instance, Control request);

  /// The descriptor is readable while there is news.
  int descriptor() const { return wakeup_.descriptor(); }
  News take_news();

 private:
  using Action = std::pair<client::Destination, Control>;

  [[noreturn]] void run();
  /// Waits until that time or the next wish, and returns the actions that have come.
  std::vector<Action> await_orders(TimePoint until, Wish& wish);
  void carry_out(const Action& action);

  template <class Change>
  void publish(Change change) {
    const std::lock_guard lock{mutex_};
    change(news_);
    wakeup_.signal();
  }

  std::shared_ptr<client::Identity> identity_;
  os::Wakeup wakeup_;
  std::mutex mutex_;  ///< It guards the next three members.
  Wish wish_;
  std::vector<Action> actions_;
  News news_;
  std::condition_variable has_orders_;
};

}  // namespace rota::top
