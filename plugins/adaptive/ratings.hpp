#pragma once

#include "memory.hpp"
#include "patience.hpp"

namespace rota::plugin {

/// Describes the first job of a line. The jobs of a line have the same group, category and shape,
/// so they have the same estimate, and the oldest is the most urgent.
struct Candidate {
  Job* job = nullptr;
  LineKey key;
  std::pair<Time, std::uint64_t> place;  ///< These are the job's submission time and id.
  double waited_s = 0;                   ///< The job has waited this long for room.
  bool is_overdue = false;
  const Estimate* estimate = nullptr;  ///< This lasts until `Ratings::forget_beyond`.
  double urgency = 0;
  double score = 0;  ///< The highest score goes first.
};

/// Rates waiting jobs. It keeps each line's estimate until that line's tasks have taught it more.
class Ratings {
 public:
  Ratings(const Memory& memory, const Patience& patience) : memory_(memory), patience_(patience) {}

  static LineKey line_of(const JobInfo& job) {
    return {Memory::Subject::of(job).category, job.shape};
  }

  Candidate first_of(const Pass& pass, const Line& line);
  /// Follows the start of one of the candidate's tasks. Returns false if its line is now empty.
  bool move_on(Pass& pass, Candidate& candidate);
  /// Keeps the estimates in proportion to the number of lines that wait.
  void forget_beyond(std::size_t lines);

 private:
  struct Known {
    Memory::Subject subject;
    std::optional<std::uint64_t> revision;
    Estimate estimate;
  };
  struct KeyHash {
    std::size_t operator()(const LineKey& key) const { return key.first + 31 * key.second; }
  };

  const Memory& memory_;
  const Patience& patience_;
  std::unordered_map<LineKey, Known, KeyHash> known_;
};

}  // namespace rota::plugin
