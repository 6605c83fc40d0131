// Learns how long tasks really run, and orders them to cut their slowdown. The rule is in
// docs/reference/adaptive.md.
#include <queue>
#include <rota/ordered_easy.hpp>
#include <sstream>

#include "protection.hpp"

namespace rota::plugin {
namespace {

class Adaptive : public Policy {
 public:
  explicit Adaptive(const Parameters& parameters)
      : depth_(parameters.number("queue-depth")),
        placer_(occupancy_, parameters.text("placement") == "first-fit") {
    const auto max_wait = parameters.duration("max-wait");
    patience_.most_s = max_wait == no_limit ? HUGE_VAL : seconds_in(max_wait);
  }

  static Description describe() {
    return {.uses = {"queue-depth", "max-wait"}, .state_format = "adaptive 1"};
  }

  void on_task_started(const Pass& /*pass*/, const TaskInfo& task) override {
    occupancy_.on_started(task);
  }
  void on_task_ended(const Pass& /*pass*/, const TaskEnd& end) override {
    occupancy_.on_ended(end.task);
    memory_.learn(end);
    patience_.on_end(seconds_in(end.run_time));
  }

  std::string save_state() const override {
    std::ostringstream text;
    text << patience_.longest_run_s << ' ' << patience_.longest_delay_s << '\n' << memory_.save();
    return text.str();
  }
  void restore_state(std::string_view state) override {
    std::istringstream text{std::string{state}};
    if (!(text >> patience_.longest_run_s >> patience_.longest_delay_s))
      throw std::runtime_error("its first line is malformed");
    memory_.restore(text);
  }

  std::optional<Duration> expected_run_time(const JobInfo& job, Duration has_run) const override {
    const auto subject = Memory::Subject::of(job);
    const auto past = memory_.recall(subject);
    if (past.empty()) return std::nullopt;
    return duration_of(subject.within_limit(past.total_after(seconds_in(has_run))));
  }

  void run(Pass& pass) override {
    EasyWalk walk{pass};
    // Only jobs of one shape can make a single line, which is served in the queue's own order.
    if (pass.shapes() > 1 && !pass.lowest_preemptible() && !has_room_for_any(pass)) return;
    const auto lines = pass.lines(line_of, depth_);
    ratings_.forget_beyond(lines.size());
    for (const auto part : by_priority(lines))
      serve_priority(pass, walk, part, part.front().priority > lines.back().priority);
    occupancy_.forget_own_starts();
    if (lines.size() == 1 && depth_ > 1) pass.allow_successors(false);
    // A line past the depth may have come into view.
    if (std::ssize(lines) == depth_) pass.request_pass(pass.now());
  }

 private:
  static LineKey line_of(const JobInfo& job) {
    return job.is_lease ? line_of_leases : Ratings::line_of(job);
  }

  void serve_priority(Pass& pass, EasyWalk& walk, std::span<const Line> lines, bool has_lower) {
    std::vector<Candidate> waiting;
    for (const auto& line : lines) {
      if (line.key != line_of_leases) waiting.push_back(ratings_.first_of(pass, line));
    }
    const bool has_leases = waiting.size() < lines.size();
    serve_overdue(pass, walk, waiting);
    Job* most_urgent = serve_by_score(pass, walk, std::move(waiting));
    // A lower priority is never weighed against a higher one, and neither is a child that borrows.
    if (most_urgent != nullptr && (has_lower || has_leases)) walk.keep_room_for(most_urgent);
    walk.serve(lines, line_of_leases);
  }

  /// Starts the overdue jobs in order of submission. The first that has no room gets a reservation.
  void serve_overdue(Pass& pass, EasyWalk& walk, std::vector<Candidate>& waiting) {
    while (!waiting.empty()) {
      const auto oldest = std::ranges::min_element(waiting, {}, [](const Candidate& one) {
        return std::pair{!one.is_overdue, one.place};
      });
      if (!oldest->is_overdue) return;
      const auto slot = placer_.fit_now(pass, oldest->job);
      const bool has_started = slot ? walk.start(oldest->job, *slot) : walk.start_next(oldest->job);
      if (has_started) patience_.on_start(oldest->waited_s);
      if (!has_started || !ratings_.move_on(pass, *oldest)) waiting.erase(oldest);
      if (!has_started) return;
    }
  }

  /// Returns the most urgent job that has no room, or null.
  Job* serve_by_score(Pass& pass, EasyWalk& walk, std::vector<Candidate> waiting) {
    const auto is_behind = [](const Candidate& one, const Candidate& other) {
      return std::pair{one.score, other.place} < std::pair{other.score, one.place};
    };
    Protection protection{pass, occupancy_, sizer_, placer_};
    for (std::priority_queue queue{is_behind, std::move(waiting)}; !queue.empty();) {
      auto next = queue.top();
      queue.pop();
      if (!pass.has_room(next.job)) {
        if (!walk.preempt_for(next.job)) protection.offer(next);
        continue;
      }
      const auto slot = protection.fit_now(next);
      if (!slot || !walk.start(next.job, *slot)) continue;
      occupancy_.on_own_start(pass.describe(next.job), *slot);
      protection.on_start();
      patience_.on_start(next.waited_s);
      if (ratings_.move_on(pass, next)) queue.push(next);
    }
    return protection.first();
  }

  std::int64_t depth_;
  Sizer sizer_;
  Memory memory_;
  Patience patience_;
  Ratings ratings_{memory_, patience_};
  Occupancy occupancy_{memory_, sizer_};
  Placer placer_;
};

}  // namespace
}  // namespace rota::plugin

ROTA_PLUGIN(rota::plugin::Adaptive)
