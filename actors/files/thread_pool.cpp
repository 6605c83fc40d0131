#include "actors/files/thread_pool.hpp"

#include <utility>

#include "os/meter.hpp"

namespace rota::actors {

bool ThreadPool::post(std::function<void()> work) {
  std::unique_lock lock{mutex_};
  if (finishing_) return true;
  if (waiting_.size() >= idle_ && threads_.size() < most_threads_) {
    try {
      threads_.emplace_back([this] { serve(); });
    } catch (const std::system_error&) {
      if (threads_.empty()) return false;
    }
  }
  waiting_.push_back(std::move(work));
  lock.unlock();
  wake_.notify_one();
  return true;
}

void ThreadPool::finish() {
  std::unique_lock lock{mutex_};
  finishing_ = true;
  auto threads = std::exchange(threads_, {});
  const auto dropped = std::exchange(waiting_, {});
  lock.unlock();
  wake_.notify_all();
  for (auto& thread : threads) thread.join();
}

void ThreadPool::serve() {
  for (;;) {
    std::unique_lock lock{mutex_};
    ++idle_;
    wake_.wait(lock, [this] { return finishing_ || !waiting_.empty(); });
    --idle_;
    if (finishing_) return;
    const os::Busy busy{Work::staging, Lane::other};
    const auto work = std::move(waiting_.front());
    waiting_.pop_front();
    lock.unlock();
    work();
  }
}

}  // namespace rota::actors
