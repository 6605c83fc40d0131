// This is EASY backfill in an order that follows past use, by the rule of
// docs/reference/sharing.md. Within one priority, the next task comes from the group with the least
// use. A group that has used more is still sure of a part of its share.
#include <rota/ordered_easy.hpp>
#include <utility>

#include "gathering.hpp"
#include "standing.hpp"

namespace rota::plugin {
namespace {

/// A task is taken to run this long if its group has no history and it has no shorter limit.
constexpr double unknown_run_s = 60;

using Contenders = std::vector<Contender>;

Contenders::iterator choose(Contenders& contenders, Time now) {
  const auto least = std::ranges::min_element(contenders, {}, &Contender::use);
  // The group with the least use yields to no floor while it is below its own.
  const bool has_gone_short = least->account->use == 0 || least->standing->arrears > 0;
  if (has_gone_short && least->share() < least->floor()) return least;
  return std::ranges::min_element(contenders, {}, [&](const Contender& one) {
    return std::pair{!one.is_owed(now), one.use()};
  });
}

/// A claim would leave the room idle beside the tasks that have just begun. So if `first` is about
/// to claim, this returns a group that has begun a task and has room for more. Else it is `first`.
Contenders::iterator filler_before(Pass& pass, Contenders& contenders, Contenders::iterator first) {
  if (pass.has_room(first->job) || !pass.has_no_slot(first->job)) return first;
  const auto filler = std::ranges::find_if(contenders, [&](const Contender& one) {
    return one.standing->begun > 0 && pass.has_room(one.job);
  });
  return filler != contenders.end() ? filler : first;
}

class Fair : public Policy {
 public:
  explicit Fair(const Parameters& parameters)
      : depth_(parameters.number("queue-depth")),
        accounts_(Weights{parameters.text("weights")}, parameters.duration("half-life")) {}

  static Description describe() {
    using Type = Parameter::Type;
    return {.uses = {"queue-depth"},
            .declares = {{.name = "half-life",
                          .type = Type::duration,
                          .default_value = "7d",
                          .meaning = "Past use counts half as much after this long",
                          .least = 1'000'000},
                         {.name = "weights",
                          .type = Type::text,
                          .meaning = "Such as ann=3,bob=0.5; any other group has the weight 1"}},
            .state_format = "fair 1"};
  }

  void on_task_started(const Pass& pass, const TaskInfo& task) override {
    accounts_.on_started(pass, task);
  }
  void on_task_ended(const Pass& pass, const TaskEnd& end) override {
    accounts_.on_ended(pass, end);
  }
  std::string save_state() const override { return accounts_.save(); }
  void restore_state(std::string_view state) override { accounts_.restore(state); }

  void run(Pass& pass) override {
    accounts_.advance(pass);
    const auto lines = pass.lines(line_of, all);
    renew_standings(pass.now(), lines);
    EasyWalk walk{pass};
    for (const auto part : by_priority(lines)) {
      if (walk.is_over(part.front().priority)) break;
      serve_priority(pass, walk, part);
    }
    // With a single group, the order is the queue's own.
    if (standings_.size() <= 1) pass.allow_successors(false);
  }

 private:
  static LineKey line_of(const JobInfo& job) {
    return job.is_lease ? line_of_leases : LineKey{Accounts::id_of(job.group), 0};
  }

  void renew_standings(Time now, const std::vector<Line>& lines) {
    const auto elapsed_s = seconds_in(now - std::exchange(last_pass_, now));
    auto before = std::exchange(standings_, {});
    for (const auto& line : lines) {
      if (standings_.contains(line.key)) continue;
      standings_.emplace(line.key, before[line.key]).first->second.begin_pass(now, elapsed_s);
    }
  }

  void serve_priority(Pass& pass, EasyWalk& walk, std::span<const Line> lines) {
    const auto now = pass.now();
    const auto priority = lines.front().priority;
    auto contenders = contenders_of(pass, lines);
    const auto all_contenders = contenders;
    const auto* stuck = gather_for_one_of(pass, all_contenders);
    double least_use_left_waiting = HUGE_VAL;
    while (!contenders.empty() && !walk.is_over(priority)) {
      const auto first = choose(contenders, now);
      const auto next = filler_before(pass, contenders, first);
      if (next != first) least_use_left_waiting = std::min(least_use_left_waiting, first->use());
      const auto use = next->is_owed(now) ? 0 : next->use();
      if (!start_one(pass, walk, *next, priority, stuck != nullptr && use > stuck->use())) {
        least_use_left_waiting = std::min(least_use_left_waiting, next->use());
        contenders.erase(next);
        continue;
      }
      if (use > least_use_left_waiting) next->note_windfall(now);
      if (!move_on(pass, *next)) contenders.erase(next);
    }
    for (const auto& one : all_contenders) one.end_pass(now);
    // A child that borrows gets only the room that the jobs leave.
    walk.serve(lines, line_of_leases);
  }

  Contenders contenders_of(Pass& pass, std::span<const Line> lines) {
    Contenders contenders;
    double weights = 0;
    double longest_run_s = 0;
    for (const auto& line : lines) {
      if (line.key == line_of_leases) continue;
      auto& one = contenders.emplace_back(
          Contender{.key = line.key,
                    .account = &accounts_.of(pass.describe(line.first).group),
                    .standing = &standings_.at(line.key)});
      turn_to(pass, one, line.first);
      weights += one.account->weight;
      longest_run_s = std::max(longest_run_s, one.run_s);
    }
    for (auto& one : contenders) {
      one.weighted_share = one.account->weight / weights;
      one.look_ahead_s = longest_run_s;
    }
    return contenders;
  }

  /// Returns the stuck group with the least use, for which `gathering_` then gathers room, or null.
  const Contender* gather_for_one_of(const Pass& pass, const Contenders& contenders) {
    const Contender* stuck = nullptr;
    for (const auto& one : contenders) {
      if (one.is_stuck(pass.now()) && (stuck == nullptr || one.use() < stuck->use())) stuck = &one;
    }
    if (stuck == nullptr || std::ranges::none_of(contenders, [&](const Contender& one) {
          return one.use() > stuck->use();
        }))
      return nullptr;
    // The choice of workers looks at every running task, so it stands until the group has grown.
    if (!gathering_ || gathering_->key != stuck->key || stuck->share() > gathering_->share ||
        pass.now() >= gathering_->until) {
      const auto tasks = std::ceil((stuck->weighted_share - stuck->share()) / stuck->next_share);
      gathering_ = {
          .room = {pass, stuck->job, static_cast<std::int64_t>(std::clamp(tasks, 1.0, 1e6))},
          .key = stuck->key,
          .share = stuck->share(),
          .until = pass.now() + duration_of(std::max(stuck->look_ahead_s, 1.0))};
    }
    gathering_->room.begin_pass();
    return stuck;
  }

  void turn_to(const Pass& pass, Contender& contender, Job* job) {
    const auto info = pass.describe(job);
    const auto usual_s = contender.account->usual_run_s;
    auto& shares = accounts_.shares();
    contender.job = job;
    contender.next_share = shares.share_of(pass, shares.size_of(info));
    contender.run_s = std::min(usual_s > 0 ? usual_s : unknown_run_s, seconds_in(info.limit));
  }

  /// Passes over the group's jobs that cannot start. Returns whether it has started a task.
  bool start_one(Pass& pass, EasyWalk& walk, Contender& contender, std::int32_t priority,
                 bool yields) {
    const auto start = [&](Job* job) {
      if (!yields || !gathering_ || !pass.has_room(job)) return walk.start_next(job);
      const auto slot = gathering_->room.fit_now(pass, job);
      // The group's floor may let it start later, even if nothing else happens.
      if (!slot) pass.request_pass(gathering_->until);
      return slot && walk.start(job, *slot);
    };
    Job* job = contender.job;
    while (!start(job)) {
      if (++contender.left_waiting >= depth_ || walk.is_over(priority)) return false;
      job = pass.next_in_line(job, contender.key);
      if (job == nullptr) return false;
    }
    if (job != contender.job) turn_to(pass, contender, job);
    contender.standing->begun += contender.next_share;
    return true;
  }

  /// Returns whether the group has more to offer.
  bool move_on(Pass& pass, Contender& contender) {
    if (pass.is_waiting(contender.job)) return true;
    Job* job = pass.next_in_line(contender.job, contender.key);
    if (job != nullptr) turn_to(pass, contender, job);
    return job != nullptr;
  }

  struct GatheringFor {
    Gathering room;
    LineKey key;
    double share = 0;  ///< The group held this share when the workers were chosen.
    Time until{};
  };

  std::int64_t depth_;
  Accounts accounts_;
  std::map<LineKey, Standing> standings_;  ///< Only the groups that wait have one.
  std::optional<GatheringFor> gathering_;
  Time last_pass_{};
};

}  // namespace
}  // namespace rota::plugin

ROTA_PLUGIN(rota::plugin::Fair)
