#pragma once

#include <sys/resource.h>

#include <cstdint>
#include <optional>

namespace rota::keeper {

/// Estimates the most memory that one task has needed, without the files that it has mapped.
///
/// Samples are exact, but miss a peak between two of them. The kernel's own peak for a process
/// misses nothing, but counts mapped files. So the kernel's peak counts only as far as mapped files
/// cannot explain it.
class PeakMemory {
 public:
  /// `own_bytes` is the sum for the task's processes. `file_bytes` is the most that one has mapped.
  void add_sample(std::int64_t own_bytes, std::int64_t file_bytes);
  void add_ended_process(const rusage& usage);
  /// Takes the kernel's peak of a process that lives on, and whose page faults are not known.
  void add_peak(std::int64_t bytes);

  std::int64_t sampled_bytes() const { return sampled_bytes_; }
  std::int64_t estimate_bytes() const;

 private:
  struct FirstSample {
    std::int64_t own_bytes = 0;
    std::int64_t huge_pages = 0;  ///< The whole machine had handed out this many by then.
  };

  std::optional<FirstSample> first_;
  std::int64_t sampled_bytes_ = 0;
  std::int64_t file_bytes_ = 0;
  std::int64_t largest_process_bytes_ = 0;
  std::int64_t page_faults_ = 0;
  bool knows_page_faults_ = true;
};

}  // namespace rota::keeper
