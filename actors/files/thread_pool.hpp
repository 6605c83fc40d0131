#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <stop_token>
#include <thread>
#include <vector>

namespace rota::actors {

/// Runs work that waits for a disk or the network. It starts threads only as the work needs them,
/// and counts their time as `staging`.
class ThreadPool {
 public:
  explicit ThreadPool(std::size_t most_threads) : most_threads_(most_threads) {}
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool() { finish(); }

  /// Queues the work, which must not throw. Returns false if there is no thread and none can be
  /// started.
  bool post(std::function<void()> work);
  /// Waits for the work that has begun. The rest is dropped, and so is all that is posted later.
  void finish();

 private:
  void serve();

  std::size_t most_threads_;
  std::mutex mutex_;
  std::condition_variable_any work_posted_;
  std::deque<std::function<void()>> waiting_;
  std::size_t idle_ = 0;
  std::stop_source stop_source_;
  std::vector<std::jthread> threads_;
};

}  // namespace rota::actors
