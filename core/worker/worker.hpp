#pragma once

#include <map>

#include "core/messages/message.hpp"
#include "core/worker/environment.hpp"
#include "core/worker/output_buffer.hpp"
#include "core/worker/successor_line.hpp"

namespace rota::worker {

/// A worker's logic. It runs what it is told to, and keeps each attempt's output and result until
/// the instance says that they are durable. Without a session it starts nothing, and stops nothing.
class Worker : public Machine {
 public:
  explicit Worker(Hardware hardware) : hardware_(std::move(hardware)) {}

  void on_message(Envelope& envelope, TimePoint now, Outbox& out) override;
  TimePoint on_idle(TimePoint now, Outbox& out) override;

 private:
  struct Task {
    Attempt attempt;
    std::uint32_t rank = 0;
    bool fail_fast = false;
    OutputBuffer output;
    std::optional<Result> result;
    bool reported = false;               ///< In this session.
    std::optional<AttemptId> successor;  ///< If it took over in this session.
    std::uint64_t input_offset = 0;
    bool wants_input = false;
    bool input_closed = false;
    bool vacated = false;
    bool was_confined =
        false;  ///< That order may have missed its keeper, so its successor gets one.
  };
  enum class Phase : std::uint8_t {
    offline,
    greeting,
    in_session,
    disowned,  ///< Killing what it holds, before it greets again.
    gone,
  };

  void open_session(Outbox& out);
  void greet(Outbox& out);
  void on_welcome(Welcome& welcome, Outbox& out);
  void on_rebuff(const Rejected& rebuff, Outbox& out);
  void on_orders(Orders& orders, Outbox& out);
  void on_input(Input& input, Outbox& out);
  void on_keeper_event(FromKeeper& event, Outbox& out);
  void report_vacated(Task& task);
  void on_cache_news(const CacheNews& news);
  void leave(Outbox& out);
  Duration time_left() const;
  /// Returns when its lifetime or its patience will run out.
  TimePoint leave_if_due(Outbox& out);
  TimePoint continue_leaving(Outbox& out);

  Spawn describe(const Launch& launch, std::uint32_t rank) const;
  void start(Launch& launch, Outbox& out);
  void on_slice(const Slice& slice, Outbox& out);
  void on_regrant(Attempt& attempt, Outbox& out);
  void on_new_limit(AttemptId attempt, Duration limit, Outbox& out);
  void confine(Task& task, Outbox& out) const;
  /// Sends what it can of the task's output and then, once, its result.
  void advance(Task& task);
  void hand_over(Task& task, AttemptId successor, Outbox& out);
  void want_input(Task& task);
  void line_up(std::vector<Launch>& successors, Outbox& out);
  void recall_successors(Outbox& out);
  void on_recalled();
  bool runs(const Request& request) const;
  Task* find(AttemptId attempt);
  void report_within(Duration delay) { report_due_ = std::min(report_due_, now_ + delay); }
  void send_report(Outbox& out);

  Hardware hardware_;
  bool resized_ = false;  ///< So its keepers may not be on the cores that it now has.
  TimePoint now_{};
  Phase phase_ = Phase::offline;
  std::uint64_t session_ = 0;
  Sequence sent_;
  Sequence received_;
  Welcome instance_;
  TimePoint first_greeted_{};
  TimePoint last_greeted_{};
  Duration clock_offset_{};  ///< The instance's clock less this machine's.
  std::optional<TimePoint> born_;
  TimePoint last_busy_{};
  std::optional<TimePoint> leave_by_;
  bool leaves_at_once_ = false;  ///< It has been asked twice, so its tasks get no grace.

  std::map<AttemptId, Task> tasks_;
  std::size_t processes_ = 0;
  std::int64_t failures_in_a_row_ = 0;
  SuccessorLine successors_;

  CacheNews cache_{.is_all = true};
  bool has_cached_ = false;

  Report report_;
  std::size_t report_bytes_ = 0;
  TimePoint report_due_ = never;
};

}  // namespace rota::worker
