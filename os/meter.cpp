#include "os/meter.hpp"

#include <atomic>
#include <ctime>
#include <deque>
#include <mutex>
#include <utility>

namespace rota::os {
namespace {

/// Reading a thread's CPU clock is a system call, so it is done once for this much work. The CPU
/// time is then shared among the terms as the elapsed time was.
constexpr std::int64_t batch_ns = 200'000;

std::int64_t read_clock(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

/// A sum that one thread writes, and any thread may read.
class Total {
 public:
  void add(std::int64_t amount) { value_.store(get() + amount, std::memory_order_relaxed); }
  std::int64_t get() const { return value_.load(std::memory_order_relaxed); }

 private:
  std::atomic<std::int64_t> value_ = 0;
};

/// The totals of one thread. Only `add_to` may be called from another thread.
class alignas(64) ThreadMeter {
 public:
  const Busy::Charge& charge() const { return charge_; }

  void change(const Busy::Charge& next) {
    if (next.work == charge_.work && (!next.work || next.unit == charge_.unit)) return;
    const auto now = read_clock(CLOCK_MONOTONIC);
    if (charge_.work) {
      const auto elapsed = now - since_;
      busy_ns_[raw(*charge_.work)].add(elapsed);
      unit_ns_[raw(charge_.unit)].add(elapsed);
      batch_[raw(term_of(*charge_.work))] += elapsed;
      batch_total_ += elapsed;
      if (batch_total_ >= batch_ns) settle_batch();
    }
    since_ = now;
    charge_ = next;
  }

  void add_to(Costs& costs) const {
    const auto add = [](auto& to, const auto& from) {
      for (std::size_t nth = 0; nth < to.size(); ++nth) to[nth] += from[nth].get();
    };
    add(costs.busy_ns, busy_ns_);
    add(costs.cpu_ns, cpu_ns_);
    add(costs.unit_ns, unit_ns_);
  }

 private:
  void settle_batch() {
    const auto cpu = read_clock(CLOCK_THREAD_CPUTIME_ID);
    const auto used = std::min(cpu - std::exchange(cpu_mark_, cpu), batch_total_);
    const double share = static_cast<double>(used) / static_cast<double>(batch_total_);
    for (std::size_t term = 0; term < batch_.size(); ++term)
      cpu_ns_[term].add(static_cast<std::int64_t>(share * static_cast<double>(batch_[term])));
    batch_ = {};
    batch_total_ = 0;
  }

  Busy::Charge charge_;
  std::int64_t since_ = 0;
  std::int64_t cpu_mark_ = read_clock(CLOCK_THREAD_CPUTIME_ID);
  Sums<all_terms.size()> batch_{};
  std::int64_t batch_total_ = 0;
  std::array<Total, all_work.size()> busy_ns_;
  std::array<Total, all_terms.size()> cpu_ns_;
  std::array<Total, unit_count> unit_ns_;
};

struct ProcessMeter {
  std::mutex mutex;
  /// This keeps the meters of ended threads too, since a process starts few.
  std::deque<ThreadMeter> threads;
  Costs taken;  ///< These are the totals as of the last `take_costs`.
  Activity counted;
};

ProcessMeter& process_meter() {
  // The meter is never destroyed, because threads may outlast `main`.
  static auto* const meter = new ProcessMeter;
  return *meter;
}

thread_local ThreadMeter* this_threads_meter = nullptr;

ThreadMeter& thread_meter() {
  if (this_threads_meter == nullptr) {
    auto& process = process_meter();
    const std::lock_guard lock{process.mutex};
    this_threads_meter = &process.threads.emplace_back();
  }
  return *this_threads_meter;
}

}  // namespace

Busy::Busy(Work work, SerialUnit unit) : outer_(thread_meter().charge()) {
  this_threads_meter->change({work, unit});
}

Busy::Busy(Work work) : Busy(work, thread_meter().charge().unit) {}

Busy::Busy(Within within) : outer_(thread_meter().charge()) {
  if (outer_.work) this_threads_meter->change({within.work, outer_.unit});
}

Busy::Busy(std::nullopt_t /*idle*/) : outer_(thread_meter().charge()) {
  this_threads_meter->change({});
}

Busy::~Busy() { this_threads_meter->change(outer_); }

void Busy::turn_to(Work work) {
  auto& thread = thread_meter();
  if (thread.charge().work) thread.change({work, thread.charge().unit});
}

void count_activity(const std::function<void(Activity&)>& change) {
  auto& process = process_meter();
  const std::lock_guard lock{process.mutex};
  change(process.counted);
}

Costs take_costs() {
  auto& process = process_meter();
  const std::lock_guard lock{process.mutex};
  Costs total;
  for (const auto& thread : process.threads) thread.add_to(total);
  constexpr auto framework = raw(Term::framework);
  total.cpu_ns[framework] +=
      read_clock(CLOCK_PROCESS_CPUTIME_ID) -
      std::accumulate(total.cpu_ns.begin(), total.cpu_ns.end(), std::int64_t{});
  // A batch that was open at the last call has since gone to its own terms, but no total may fall.
  total.cpu_ns[framework] = std::max(total.cpu_ns[framework], process.taken.cpu_ns[framework]);
  auto news = total;
  news.add(std::exchange(process.taken, total), -1);
  return news;
}

Activity take_activity() {
  Activity activity;
  count_activity([&](Activity& counted) { std::swap(activity, counted); });
  activity.account.costs.add(take_costs());
  return activity;
}

}  // namespace rota::os
