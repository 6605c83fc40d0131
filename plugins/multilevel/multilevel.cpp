// IceProd's scheme for pilots: queues for GPU jobs, high-memory jobs and the rest, in each of which
// small jobs go first and waiting makes a job count as smaller.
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
    return describe_with(
        {{"high-memory", Type::size, "4G", "A job with this much memory or more is high-memory", 1},
         {"free-memory", Type::size, "4G", "What a worker must have free to take such a job"},
         {"ageing", Type::limit, "10m", "Each wait of this length takes 1 off a job's score",
          1000}});
  }

 private:
  struct Entry {
    std::tuple<std::int64_t, double, Time, std::uint64_t> key;
    Job* job = nullptr;

    bool operator<(const Entry& other) const { return key > other.key; }
  };
  /// It holds the first job of each shape, since those behind it have no lower score.
  using Queue = std::priority_queue<Entry>;
  using Workers = std::unordered_set<Worker>;

  void place(Pass& pass) override {
    while (take_turns(pass)) {
    }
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
      (info.gpus_milli > 0              ? gpu
       : info.mem_bytes >= high_memory_ ? high
                                        : rest)
          .push(entry_of(pass, job));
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

  Workers takers_of_high_memory(Pass& pass) const {
    Workers takers;
    for (const auto& worker : pass.workers()) {
      if (worker.free.cpus_milli > 0 && worker.free.mem_bytes >= free_memory_ &&
          std::ranges::count(worker.gpus_used_milli, 0) == 0)
        takers.insert(worker.id);
    }
    return takers;
  }

  /// Starts what fits, lowest first, and strikes off the workers that it uses. Returns how many.
  template <class Find>
  std::int64_t drain(Pass& pass, Queue& queue, Find find, Workers& takers) const {
    std::int64_t started = 0;
    while (!queue.empty()) {
      Job* job = queue.top().job;
      queue.pop();
      for (std::optional<Slot> slot;
           pass.is_waiting(job) && (slot = find(job)) && pass.start(job, *slot); ++started) {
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
    // Rounded, so that equal scores are equal however they were summed.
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
