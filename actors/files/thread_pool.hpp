#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace rota::actors {

/// Threads for work that waits for a disk or the network. It has none until there is work, and
/// books their time to `staging`.
class ThreadPool {
 public:
  explicit ThreadPool(std::size_t most_threads) : most_threads_(most_threads) {}
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool() { finish(); }

  /// The work must not throw. Returns false if there is no thread, and none can be had.
  bool post(std::function<void()> work);
  /// Waits for the work that has begun, and drops the rest, now and from now on.
  void finish();

 private:
  void serve();

  std::size_t most_threads_;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::deque<std::function<void()>> waiting_;
  std::vector<std::thread> threads_;
  std::size_t idle_ = 0;
  bool finishing_ = false;
};

}  // namespace rota::actors
