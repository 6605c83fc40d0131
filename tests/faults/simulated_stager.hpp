#pragma once

#include <list>

#include "core/messages/launching.hpp"
#include "core/worker/disk_budget.hpp"
#include "tests/faults/disk_log.hpp"
#include "tests/support/dice.hpp"

namespace rota::test {

/// The inputs of any one task fit on a disk of this size, though not always twice.
inline constexpr std::int64_t smallest_disk_bytes = std::int64_t{1000} << 20U;
inline constexpr std::int64_t most_inputs_of_a_task = 3;

/// Stands in for a worker's stager and its disk. It takes imaginary files through the real
/// `DiskBudget`, as `actors::Cache` does with real ones, and logs what becomes of them. Fetches
/// break, cached files are damaged, and now and then the whole cache is lost.
class SimulatedStager {
 public:
  /// An attempt without a spawn has been handed back, because the disk is crowded.
  using Decided = std::vector<std::pair<AttemptId, std::optional<Spawn>>>;

  SimulatedStager(Dice& dice, faults::DiskLog& log) : dice_(dice), log_(log) {}

  void add(AttemptId attempt, const Spawn& spawn, TimePoint now);
  void set_limit(AttemptId attempt, Duration limit);
  /// Gives up an attempt whose task has not started. Returns false for any other.
  bool cancel(AttemptId attempt);
  /// Takes every step that is due. Returns the attempts that can start, or are handed back.
  Decided advance(TimePoint now);
  TimePoint next_step() const;
  void on_vacated(AttemptId attempt);
  void remove_sandbox(AttemptId attempt);
  std::vector<CacheNews> take_news() { return std::exchange(news_, {}); }
  void check_invariants() const { budget_.check_invariants(); }

 private:
  enum class Phase : std::uint8_t { waiting, fetching, copying, started, handed_back };
  struct Task {
    AttemptId attempt{};
    Spawn spawn;
    std::vector<FileEntry> inputs;  ///< Each file's digest is its path.
    worker::DiskBudget::SandboxId id{};
    Phase phase = Phase::waiting;
    TimePoint joined_line{};
    TimePoint due = never;  ///< The task's next step is due at this time.
    std::vector<std::string> fetching;
    std::int64_t bytes_on_disk = 0;
  };

  std::list<Task>::iterator find(AttemptId attempt);
  void join_line(Task& task, TimePoint now);
  /// Returns whether the task has moved on to another phase.
  bool step(Task& task, TimePoint now);
  bool try_to_reserve(Task& task, TimePoint now);
  void finish_fetching(Task& task, TimePoint now);
  bool finish_copying(Task& task, TimePoint now);
  void begin_again(Task& task, TimePoint now);
  void release(Task& task);
  /// Deletes the files that the budget has given up, and collects its news.
  void apply_changes();
  /// Does the same after a call in which the budget has had its chance to evict.
  void settle();
  std::int64_t free_bytes() const;
  TimePoint after_a_transfer(TimePoint now);

  Dice& dice_;
  faults::DiskLog& log_;
  worker::DiskBudget budget_;
  std::list<Task> tasks_;
  std::map<std::string, std::int64_t> cached_;  ///< This has the size of each file on the disk.
  std::map<InputKey, std::string> paths_;
  faults::DiskEvent told_;  ///< This is the sum of the news so far, as a `settled` event.
  std::vector<CacheNews> news_;
};

}  // namespace rota::test
