#pragma once

#include <set>

#include "config/options.hpp"
#include "core/model/attempt.hpp"
#include "os/fd.hpp"

namespace rota::cli {

/// The standard streams of a step's tasks, by `--input`, `--output`, `--error` and `--open-mode`.
/// Each of the first three is `all`, `none`, a task's number, or the pattern of a file.
class StepStreams {
 public:
  StepStreams(const config::Options& options, std::uint32_t step, std::size_t tasks);

  /// Whether several tasks are to read a stream that can be read only once.
  bool must_copy_input() const;
  /// Empty for none.
  os::Fd input_of(std::uint32_t rank) const;
  /// Empty for that stream of this process.
  os::Fd output_of(std::uint32_t rank, Stream stream);

 private:
  std::string path_for(const std::string& pattern, std::uint32_t rank) const;

  const config::Options& options_;
  std::uint32_t step_;
  std::size_t tasks_;
  std::string input_;
  bool appends_;
  std::set<std::string> opened_;
};

}  // namespace rota::cli
