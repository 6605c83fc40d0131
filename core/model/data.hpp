// The options about data: the files that travel with a task, and the sizes that Rota chooses.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "core/model/resources.hpp"

namespace rota::inline model {

/// Names a file or a folder to stage. In a job's options, both members may have placeholders.
struct StagedFile {
  std::string path;  ///< The path is on the machine of the job's home instance.
  /// This is the name in the sandbox. An input without one takes the last part of its path.
  std::string name;
  ROTA_FIELDS(path, name)
};

struct Staging {
  std::vector<StagedFile> inputs;
  std::vector<StagedFile> outputs;
  /// This is the path in the tree of the instance to which the job was submitted. It is empty in a
  /// replay, which moves no files.
  std::string home;
  ROTA_FIELDS(inputs, outputs, home)
};

/// Names an input or an output of one task, with its placeholders replaced.
struct TaskFile {
  std::string path;  ///< The path is absolute.
  std::string name;
  /// This is a pattern for glob(3), if the input's path or the output's name has wildcards. It
  /// applies only if no file has that very path or name.
  std::string pattern;
  std::string folder_for_matches;
  bool keeps_subfolders = false;  ///< If this is false, a match is named by its last part.
  ROTA_FIELDS(path, name, pattern, folder_for_matches, keeps_subfolders)
};

/// Holds what the submitter has worked out, from its whole submission, about the files that a job
/// writes.
struct FilePlan {
  /// Each range has its first and its last index.
  using IndexRanges = std::vector<std::pair<std::uint32_t, std::uint32_t>>;
  /// Says whose staged outputs a task must not replace.
  enum class Rivals : std::uint8_t { none, job, submission };

  /// This random number is the same for all the jobs of one submission.
  std::uint64_t submission = 0;
  /// For each stream, this lists the tasks whose file another task writes too. A single job has
  /// index 0.
  std::array<IndexRanges, 2> shared_logs;
  bool spans_machines = false;  ///< The instance accepts workers from other machines.
  Rivals rivals = Rivals::none;
  bool takes_turns = false;  ///< The job's tasks run one at a time.
  ROTA_FIELDS(submission, shared_logs, spans_machines, rivals, takes_turns)
};

/// Holds the two amounts that Rota can guess and measure.
struct Footprint {
  std::int64_t mem_bytes = 0;
  std::int64_t disk_bytes = 0;

  static Footprint of(const Resources& resources) {
    return {resources.mem_bytes, resources.disk_bytes};
  }
  void put_in(Resources& resources) const {
    resources.mem_bytes = mem_bytes;
    resources.disk_bytes = disk_bytes;
  }
  /// Returns the request with these amounts, and with nothing left to guess.
  Request given_to(Request request) const {
    put_in(request.each);
    request.guess_mem = request.guess_disk = false;
    return request;
  }
  void raise_to(const Footprint& other) {
    mem_bytes = std::max(mem_bytes, other.mem_bytes);
    disk_bytes = std::max(disk_bytes, other.disk_bytes);
  }
  bool operator==(const Footprint&) const = default;
  ROTA_FIELDS(mem_bytes, disk_bytes)
};

enum class SizeMode : std::uint8_t { stated, proportional, learn };
inline constexpr std::array size_mode_names{"stated", "proportional", "learn"};

struct AutoSize {
  SizeMode mode = SizeMode::stated;  ///< With `stated`, the job's tasks only teach their category.
  /// If it is empty, `usual_category` gives it.
  std::string category;
  Footprint least;  ///< For a portion, this is what the parent knows its tasks to need.

  bool is_valid() const { return mode <= SizeMode::learn; }
  ROTA_FIELDS(mode, category, least)
};

/// Holds what the completed tasks of a category have used. Tasks are counted in windows, so an
/// outlier is forgotten after two windows.
struct Category {
  Footprint peak;  ///< This is the peak in the current window.
  Footprint earlier_peak;
  std::uint32_t tasks = 0;  ///< This counts the tasks in the current window.
  TimePoint last_used{};
  ROTA_FIELDS(peak, earlier_peak, tasks, last_used)
};

/// Says why a worker could not give an attempt the disk that it needs.
enum class DiskProblem : std::uint8_t {
  none,
  crowded,  ///< Other tasks hold the room for now. The outcome is `unstarted`.
  full,     ///< No task's end would make room. The attempt has failed through no fault of its own.
};

/// Holds what an attempt with a sandbox has moved and used.
struct Staged {
  Duration input_time{};  ///< This is the time from the launch to the start of the process.
  /// This is the time from the end of the process until the outputs were in place.
  Duration output_time{};
  std::int64_t fetched_bytes = 0;
  std::int64_t cached_bytes = 0;  ///< The worker had this much of the inputs already.
  std::int64_t sent_bytes = 0;
  std::int64_t peak_disk_bytes = 0;  ///< This does not include the inputs.
  /// If the inputs exceed the worker's disk, this is their size.
  std::int64_t oversize_bytes = 0;
  DiskProblem disk_problem = DiskProblem::none;
  ROTA_FIELDS(input_time, output_time, fetched_bytes, cached_bytes, sent_bytes, peak_disk_bytes,
              oversize_bytes, disk_problem)
};

}  // namespace rota::inline model
