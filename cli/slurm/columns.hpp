// The formats of `squeue`.
#pragma once

#include "core/messages/explaining.hpp"
#include "core/messages/requests.hpp"

namespace rota {

/// A task, or the pending tasks of an array.
struct QueueLine {
  TaskRow task;
  Explanation why;
  Indices folded;
};

class QueueFormat {
 public:
  /// Such as `%.18i %t`. Both throw `InputError`.
  static QueueFormat from_letters(std::string_view format);
  /// Such as `jobid:10,state`.
  static QueueFormat from_names(std::string_view format);

  bool needs_reasons() const;
  std::string header() const;
  std::string text(const QueueLine& line) const;

  struct Column;

 private:
  struct Field {
    const Column* column = nullptr;  ///< Null for the text before the first.
    std::size_t width = 0;
    bool is_on_the_right = false;
    std::string suffix;
  };

  template <class Value>
  std::string fill(Value value_of) const;

  std::vector<Field> fields_;
};

}  // namespace rota
