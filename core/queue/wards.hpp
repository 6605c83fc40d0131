// What the queue keeps in memory about its children, and about the tasks that it has lent them.
#pragma once

#include "core/messages/journalling.hpp"

namespace rota::queue {

/// An attempt of a child's job, while it runs and until it has accounted for all that it was lent.
struct Ward {
  ChildId id;
  std::optional<AttemptId> attempt;  ///< Unset once it has ended.
  bool reached = false;
  bool asked_to_drain = false;

  std::size_t loans = 0;
  std::uint64_t collected = 0;  ///< The place in its outbox.
  Batch collected_in = 0;       ///< Once that is durable, the child may forget what is before it.
  bool collecting = false;
  bool caught_up = false;  ///< In this epoch, its outbox has been read to the end.

  bool must_review_shape = false;
  std::optional<SetSlices> shape;  ///< The last that it was sent.
  Batch shaped_in = 0;             ///< That is sent once this is durable.
  Sizing sizing = Sizing::steady;
  std::size_t regrants = 0;  ///< Those that the resource actor has yet to answer.
  TimePoint next_regrant{};
  TimePoint ask_again = never;  ///< Whether it has drained.
};

/// What goes with a `Portion`, and need not outlast a restart.
struct Loan {
  JobId job{};
  std::vector<Position> positions;  ///< In the spread job, by their place in the portion.
  Batch batch = 0;                  ///< It is sent once that is durable.
  bool sent = false;
  TimePoint accepted = never;
  Shared<JobOptions> told;  ///< The options that the child has; null if not known.
  TaskSet wanted_back;      ///< For another child.
  TimePoint wanted_at{};
  TaskSet recalled;
  TaskSet cancelled;
};

/// What has been learned while spreading one job.
struct Spreading {
  struct Standing {
    TimePoint last_start{};
    /// Until then, it counts as having room for no more than `level`.
    TimePoint crowded_until{};
    std::int64_t level = 0;
    Duration backoff = std::chrono::seconds{1};
    bool has_refused = false;  ///< It gave tasks back unasked, so until then it is no taker at all.

    /// Ever longer, so that tasks do not go back and forth between children that are all busy.
    void crowd(std::int64_t running, TimePoint now) {
      level = running;
      if (now < crowded_until) return;
      crowded_until = now + backoff;
      backoff = std::min<Duration>(2 * backoff, std::chrono::hours{1});
    }
  };
  Duration mean_run{};
  std::map<JobId, Standing> by_child;
  bool has_no_place =
      false;  ///< Of a portion: it fits neither a child nor what the children leave.
};

}  // namespace rota::queue
