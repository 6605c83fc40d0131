#pragma once

#include "client/client.hpp"
#include "top/picture.hpp"
#include "top/sweep_ends.hpp"

namespace rota::top {

/// Makes pictures of one instance. What it asks for follows the size of the screen, and not that of
/// the instance. Both steps throw an `Error` if the instance does not answer.
class Gatherer {
 public:
  explicit Gatherer(client::Client& client) : client_(client) {}

  /// Returns what the instance can say at once, which is enough for a first screen.
  Picture outline(const Wish& wish);

  /// Adds the ended jobs, the reasons for waiting and the log.
  void complete(const Wish& wish, Picture& picture);

 private:
  /// These answers can cost the policy much, so they are kept for a while.
  struct Forecast {
    std::optional<Explanation> why;
    std::optional<WallTime> end;
  };

  void add_unfinished(const Wish& wish, Overview overview, Picture& picture);
  void add_failed_tasks(const TaskRow& sweep, Picture& picture);
  void add_ended_jobs(const Wish& wish, Picture& picture);
  void keep_chosen(const JobRef& chosen, Picture& picture);
  void add_forecasts(std::span<Entry> shown, const Status& status);
  void renew_forecasts(std::span<const Entry> shown, const Status& status);
  std::optional<JobRef> task_to_follow(const Entry& chosen, const Picture& picture);
  void add_log(const Wish& wish, Picture& picture);

  client::Client& client_;
  SweepEnds sweep_ends_;
  std::map<JobId, Forecast> forecasts_;
  TimePoint forecasts_due_{};
  TimePoint may_forecast_at_{};
  std::optional<JobRef> followed_;
};

}  // namespace rota::top
