#pragma once

#include <vector>

#include "core/messages/accounting.hpp"

namespace rota {

/// An instance's running totals over its whole life, in bounded room: the older the marks, the
/// further apart they stand.
class Chronicle {
 public:
  /// Adds what has happened by `now`.
  void add(const Account& news, TimePoint now);
  /// It begins at the last mark that is no later than `from`.
  Period since(TimePoint from) const;
  std::size_t size() const { return marks_.size(); }

  ROTA_FIELDS(marks_)

 private:
  struct Mark {
    TimePoint time{};
    Account total;
    ROTA_FIELDS(time, total)
  };

  void thin_out();

  std::vector<Mark> marks_;  ///< The first is all zeros, and the last is the present.
  TimePoint last_mark_opened_ = TimePoint::min();
};

}  // namespace rota
