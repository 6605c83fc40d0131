#include "actors/files/thread_pool.hpp"

#include <utility>

#include "os/meter.hpp"

namespace rota::actors {

bool ThreadPool::post(std::function<void()> work) {
  std::unique_lock lock{mutex_};
  if (stop_source_.stop_requested()) return true;
  if (waiting_.size() >= idle_ && threads_.size() < most_threads_) {
    try {
      threads_.emplace_back([this] { serve(); });
    } catch (const std::system_error&) {
      if (threads_.empty()) return false;
    }
  }
  waiting_.push_back(std::move(work));
  lock.unlock();
  work_posted_.notify_one();
  return true;
}

void ThreadPool::finish() {
  std::unique_lock lock{mutex_};
  stop_source_.request_stop();
  const auto dropped = std::exchange(waiting_, {});
  auto threads = std::exchange(threads_, {});
  lock.unlock();
  threads.clear();  // This joins them.
}

void ThreadPool::serve() {
  const auto stop = stop_source_.get_token();
  for (;;) {
    std::unique_lock lock{mutex_};
    ++idle_;
    work_posted_.wait(lock, stop, [this] { return !waiting_.empty(); });
    --idle_;
    if (stop.stop_requested()) return;
    const os::Busy busy{Work::staging, SerialUnit::other};
    const auto work = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    work();
  }
}

}  // namespace rota::actors
