// Follows IceProd's scheme for pilots. It has queues for GPU jobs, high-memory jobs and the rest.
// In each of them small jobs go first, and waiting makes a job count as smaller.
#include <cmath>
#include <queue>
#include <unordered_set>

#include "backfill_overdue.hpp"

namespace {

using namespace rota::plugin;

class Multilevel : public BackfillOverdue {
 public:
  explicit Multilevel(const Parameters& parameters)
      : BackfillOverdue(parameters),
        high_memory_(parameters.number("high-memory")),
        free_memory_(parameters.number("free-memory")),
        ageing_(parameters.duration("ageing")) {}

  static Description describe() {
    using Type = Parameter::Type;
    return describe_with({{.name = "high-memory",
                           .type = Type::size,
                           .default_value = "4G",
                           .meaning = "A job with this much memory or more is high-memory",
                           .least = 1},
                          {.name = "free-memory",
                           .type = Type::size,
                           .default_value = "4G",
                           .meaning = "What a worker must have free to take such a job"},
                          {.name = "ageing",
                           .type = Type::limit,
                           .default_value = "10m",
                           .meaning = "Each wait of this length takes 1 off a job's score",
                           .least = 1000}});
  }

 private:
  struct Entry {
    /// Jobs go by priority, then by the lowest score, and then in the order of submission.
    std::tuple<std::int64_t, double, Time, std::uint64_t> key;
    Job* job = nullptr;

    bool operator<(const Entry& other) const { return key > other.key; }
  };
  /// A queue holds only the first job of each shape, since those behind it have no lower score.
  using Queue = std::priority_queue<Entry>;
  using Workers = std::unordered_set<Worker>;

  void place(Pass& pass) override {
    bool may_start_more = true;
    while (may_start_more) may_start_more = take_turns(pass);
  }

  /// Each worker takes GPU jobs or one high-memory job, and then default ones. Returns whether
  /// another round could start more.
  bool take_turns(Pass& pass) const {
    Queue gpu;
    Queue high;
    Queue rest;
    for (Job* job : pass.fronts()) {
      if (!pass.has_room(job)) continue;
      const auto info = pass.describe(job);
      if (info.gpus_milli > 0) {
        gpu.push(entry_of(pass, job));
      } else if (info.mem_bytes >= high_memory_) {
        high.push(entry_of(pass, job));
      } else {
        rest.push(entry_of(pass, job));
      }
    }
    const bool has_high = !high.empty();
    auto takers = has_high ? takers_of_high_memory(pass) : Workers{};
    const auto anywhere = [&](Job* job) { return pass.fit_now(job); };
    const auto on_a_taker = [&](Job* job) -> std::optional<Slot> {
      const auto is_taker = [&](Worker worker) { return takers.contains(worker); };
      auto slot = takers.empty() ? std::nullopt : pass.fit_now_among(job, is_taker);
      if (!slot)
        pass.withhold(job,
                      "under multilevel a worker takes a high-memory job only when it has no free "
                      "GPU and has free-memory, or once the job has waited for max-wait");
      return slot;
    };
    const auto started = drain(pass, gpu, anywhere, takers);
    const auto more = drain(pass, high, on_a_taker, takers);
    drain(pass, rest, anywhere, takers);
    return has_high && started + more > 0;
  }

  /// Returns the workers that may take a high-memory job: they have the memory free, and no idle
  /// GPU.
  Workers takers_of_high_memory(Pass& pass) const {
    Workers takers;
    for (const auto& worker : pass.workers()) {
      if (worker.free.cpus_milli > 0 && worker.free.mem_bytes >= free_memory_ &&
          std::ranges::count(worker.gpus_used_milli, 0) == 0)
        takers.insert(worker.id);
    }
    return takers;
  }

  /// Starts the queue's tasks that fit, the lowest score first, and removes their workers from
  /// `takers`. Returns how many have started.
  template <class Find>
  std::int64_t drain(Pass& pass, Queue& queue, Find find, Workers& takers) const {
    std::int64_t started = 0;
    while (!queue.empty()) {
      Job* job = queue.top().job;
      queue.pop();
      while (pass.is_waiting(job)) {
        const std::optional<Slot> slot = find(job);
        if (!slot || !pass.start(job, *slot)) break;
        ++started;
        for (const auto worker : slot->workers) takers.erase(worker);
      }
      if (Job* next = pass.is_waiting(job) ? nullptr : pass.next_alike(job))
        queue.push(entry_of(pass, next));
    }
    return started;
  }

  Entry entry_of(const Pass& pass, Job* job) const {
    constexpr double gigabyte = 1U << 30U;
    const auto info = pass.describe(job);
    const std::chrono::duration<double, std::ratio<3600>> limit =
        info.limit == no_limit ? Duration{} : info.limit - info.grace;
    const auto steps = std::max(pass.now() - info.submitted, Duration{}) / ageing_;
    const auto score = static_cast<double>(info.cpus_milli + info.gpus_milli) / 1000 +
                       static_cast<double>(info.mem_bytes + info.disk_bytes) / gigabyte +
                       limit.count() - static_cast<double>(steps);
    // The score is rounded, so that equal scores are equal however they were summed.
    return {{-std::int64_t{info.priority}, std::round(std::max(score, 0.0) * 1e9), info.submitted,
             info.id},
            job};
  }

  std::int64_t high_memory_;
  std::int64_t free_memory_;
  Duration ageing_;
};

}  // namespace

ROTA_PLUGIN(Multilevel)
