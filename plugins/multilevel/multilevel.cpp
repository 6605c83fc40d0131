// Follows IceProd's scheme for pilots. It has queues for GPU jobs, high-memory jobs and the rest.
// In each of them small jobs go first, and waiting makes a job count as smaller.
#include <cmath>
#include <queue>
#include <unordered_set>

#include <rota/backfill_overdue.hpp>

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
  enum class Level : std::uint8_t { gpu, high_memory, rest };
  struct Entry {
    /// Jobs go by priority, then by the lowest score, and then in the order of submission.
    std::tuple<std::int64_t, double, Time, std::uint64_t> key;
    Job* job = nullptr;

    bool operator<(const Entry& other) const { return key > other.key; }
  };
  using WorkerTest = std::function<bool(Worker)>;

  /// In each round, a worker takes GPU jobs or one high-memory job, and then default ones.
  void place(Pass& pass) override {
    const WorkerTest takes_high_memory = [&](Worker id) {
      const auto worker = pass.describe(id);
      return worker.free.mem_bytes >= free_memory_ &&
             std::ranges::count(worker.gpus_used_milli, 0) == 0 && !served_.contains(id);
    };
    for (bool may_start_more = true; may_start_more;) {
      served_.clear();
      drain(pass, Level::gpu, {});
      drain(pass, Level::high_memory, takes_high_memory);
      may_start_more = !served_.empty();
      drain(pass, Level::rest, {});
    }
    pass.withhold_large(
        high_memory_,
        "under multilevel a worker takes a high-memory job only when it has no free GPU and has "
        "free-memory, or once the job has waited for max-wait");
  }

  /// Starts the level's tasks that fit, the lowest score first. It asks for a few shapes at a time,
  /// and for more while most of those start.
  void drain(Pass& pass, Level level, const WorkerTest& is_wanted) {
    constexpr std::int64_t fewest_shapes = 2;
    const auto score = [&](const JobInfo& least, const Amounts& most,
                           double weight) -> std::optional<double> {
      const bool is_of_level = (least.gpus_milli > 0) == (level == Level::gpu) &&
                               (level != Level::high_memory || most.mem_bytes >= high_memory_) &&
                               (level != Level::rest || least.mem_bytes < high_memory_);
      return is_of_level ? std::optional{score_of(weight, pass.now() - least.submitted)}
                         : std::nullopt;
    };
    const Ranking ranking{weight_of, score};
    for (auto wanted = fewest_shapes;;) {
      const auto fronts = pass.lowest_scores(ranking, wanted, is_wanted);
      const bool are_all = std::ssize(fronts) < wanted;
      const auto started = start_in_turn(pass, fronts, are_all, is_wanted);
      if (are_all || started == 0) return;
      wanted = std::max(fewest_shapes, 2 * std::min(started, wanted));
    }
  }

  /// Starts the jobs and those of their shapes, and returns how many tasks have started. Unless the
  /// shapes `are_all` that fit, it stops at the last of them, since another shape may be next.
  std::int64_t start_in_turn(Pass& pass, const std::vector<Job*>& fronts, bool are_all,
                             const WorkerTest& is_wanted) {
    if (fronts.empty()) return 0;
    // The queue holds only the first job of each shape, since those behind it have no lower score.
    std::priority_queue<Entry> queue;
    for (Job* job : fronts) queue.push(entry_of(pass, job));
    const auto last = entry_of(pass, fronts.back()).key;
    std::int64_t started = 0;
    while (!queue.empty() && (are_all || queue.top().key <= last)) {
      Job* job = queue.top().job;
      queue.pop();
      while (pass.is_waiting(job)) {
        const auto slot = is_wanted ? pass.fit_now_among(job, is_wanted) : pass.fit_now(job);
        if (!slot || !pass.start(job, *slot)) break;
        ++started;
        served_.insert(slot->workers.begin(), slot->workers.end());
      }
      if (Job* next = pass.is_waiting(job) ? nullptr : pass.next_alike(job))
        queue.push(entry_of(pass, next));
    }
    return started;
  }

  static double weight_of(const JobInfo& job) {
    constexpr double gigabyte = 1U << 30U;
    const std::chrono::duration<double, std::ratio<3600>> limit =
        job.limit == no_limit ? Duration{} : job.limit - job.grace;
    return static_cast<double>(job.cpus_milli + job.gpus_milli) / 1000 +
           static_cast<double>(job.mem_bytes + job.disk_bytes) / gigabyte + limit.count();
  }

  double score_of(double weight, Duration waited) const {
    const auto steps = std::max(waited, Duration{}) / ageing_;
    // The score is rounded, so that equal scores are equal however they were summed.
    return std::round(std::max(weight - static_cast<double>(steps), 0.0) * 1e9);
  }

  Entry entry_of(const Pass& pass, Job* job) const {
    const auto info = pass.describe(job);
    return {{-std::int64_t{info.priority}, score_of(weight_of(info), pass.now() - info.submitted),
             info.submitted, info.id},
            job};
  }

  std::int64_t high_memory_;
  std::int64_t free_memory_;
  Duration ageing_;
  std::unordered_set<Worker> served_;  ///< These workers have taken a task in this round.
};

}  // namespace

ROTA_PLUGIN(Multilevel)
