#pragma once

#include <set>

#include "config/options.hpp"
#include "core/model/attempt.hpp"
#include "os/fd.hpp"

namespace rota::cli {

/// Opens the standard streams of a step's tasks, by `--input`, `--output`, `--error` and
/// `--open-mode`. Each of the first three is `all`, `none`, a task's number, or the pattern of a
/// file.
class StepStreams {
 public:
  StepStreams(const config::Options& options, std::uint32_t step, std::size_t tasks);

  /// Says whether several tasks are to read a stream that can be read only once.
  bool must_copy_input() const;
  /// Returns no descriptor if the task gets no input.
  os::Fd input_of(std::uint32_t rank) const;
  /// Returns no descriptor if the task writes to this process's own stream.
  os::Fd output_of(std::uint32_t rank, Stream stream);

 private:
  std::string path_for(const std::string& pattern, std::uint32_t rank) const;

  const config::Options& options_;
  std::uint32_t step_;
  std::size_t tasks_;
  std::string input_;
  bool appends_;
  std::set<std::string> opened_;  ///< A file is emptied only when it is first opened.
};

}  // namespace rota::cli
