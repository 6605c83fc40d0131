#pragma once

#include <vector>

#include "core/messages/accounting.hpp"

namespace rota::overhead {

/// An instance's running totals over its whole life, in bounded room: the older the marks, the
/// further apart they stand.
class CostHistory {
 public:
  /// Adds what has happened by `now`. `running` is the run time so far of the attempts that have
  /// yet
  /// to end: it takes the place of the last such figure, also of one from before a restart.
  void add(const Account& news, TimePoint now, std::optional<Duration> running = {});
  Duration compute() const { return marks_.empty() ? Duration{} : marks_.back().total.compute; }
  /// It begins at the last mark that is no later than `from`.
  Period since(TimePoint from) const;
  std::size_t size() const { return marks_.size(); }

  ROTA_FIELDS(marks_, running_, last_mark_opened_)

 private:
  struct Mark {
    TimePoint time{};
    Account total;
    ROTA_FIELDS(time, total)
  };

  void thin_out();

  std::vector<Mark> marks_;  ///< The first is all zeros, and the last is the present.
  Duration running_{};
  TimePoint last_mark_opened_ = TimePoint::min();
};

}  // namespace rota::overhead
