// The fields of `squeue`, and the formats that arrange them. `sacct` uses many of the same fields.
#pragma once

#include "cli/slurm/task_filter.hpp"

namespace rota::cli {

/// Returns what `squeue` prints for `%` and that letter. Throws `InputError` if Rota lacks it.
std::string queue_value(char letter, const QueueLine& line);
/// Returns how long the task's current attempt has run.
Duration time_used(const QueueLine& line);

/// Holds a parsed `--format` or `--Format`, and prints lines by it.
class QueueFormat {
 public:
  /// Parses a format such as `%.18i %t`. Throws `InputError`.
  static QueueFormat from_letters(std::string_view format);
  /// Parses a format such as `jobid:10,state`. Throws `InputError`.
  static QueueFormat from_names(std::string_view format);

  /// Says whether a field needs the explanation of why a task waits.
  bool needs_reasons() const;
  std::string header() const;
  std::string text(const QueueLine& line) const;

  struct Column;

 private:
  struct Field {
    const Column* column = nullptr;  ///< It is null for the text before the first field.
    std::size_t width = 0;           ///< With 0, the value is neither padded nor cut.
    bool is_on_the_right = false;
    std::string suffix;
  };

  template <class Value>
  std::string fill(Value value_of) const;

  std::vector<Field> fields_;
};

}  // namespace rota::cli
