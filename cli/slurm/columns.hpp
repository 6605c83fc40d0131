// The formats of `squeue`.
#pragma once

#include "cli/slurm/task_filter.hpp"

namespace rota::cli {

/// What `squeue` prints for `%` and that letter. Throws `InputError` if Rota lacks the field.
std::string queue_value(char letter, const QueueLine& line);
Duration time_used(const QueueLine& line);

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

}  // namespace rota::cli
