// The Data options: the files that travel with a task, and sizes that Rota chooses.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "core/model/resources.hpp"

namespace rota::inline model {

/// A file or a folder. In a job's options both may have placeholders.
struct StagedFile {
  std::string path;  ///< On the machine of the instance that is the job's home.
  std::string name;  ///< In the sandbox. For an input, empty means the path's last part.
  ROTA_FIELDS(path, name)
};

struct Staging {
  std::vector<StagedFile> inputs;
  std::vector<StagedFile> outputs;
  /// The path of the instance that the submitter reached. Empty in a replay, which moves nothing.
  std::string home;
  ROTA_FIELDS(inputs, outputs, home)
};

/// An input or an output of one task, with its placeholders replaced.
struct TaskFile {
  std::string path;  ///< Absolute.
  std::string name;
  /// For glob(3), if the input's path or the output's name has wildcards. It applies only if no
  /// file has that very path or name.
  std::string pattern;
  std::string folder_for_matches;
  bool keeps_subfolders = false;  ///< Otherwise a match is named by its last part.
  ROTA_FIELDS(path, name, pattern, folder_for_matches, keeps_subfolders)
};

/// What the submitter has worked out about the files that a job writes, from its whole submission.
struct FilePlan {
  using IndexRanges = std::vector<std::pair<std::uint32_t, std::uint32_t>>;  ///< First and last.
  /// The tasks whose staged outputs a task must not replace.
  enum class Rivals : std::uint8_t { none, job, submission };

  std::uint64_t submission = 0;  ///< Random, and the same for all the jobs of one submission.
  /// For each stream, the tasks whose file another task writes too. A single job has index 0.
  std::array<IndexRanges, 2> shared_logs;
  bool spans_machines = false;  ///< The instance accepts workers from other machines.
  Rivals rivals = Rivals::none;
  bool takes_turns = false;  ///< The job's tasks run one at a time.
  ROTA_FIELDS(submission, shared_logs, spans_machines, rivals, takes_turns)
};

/// The two amounts that can be guessed and measured.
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
  /// The request, with these amounts and nothing left to guess.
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
  SizeMode mode = SizeMode::stated;  ///< With `stated`, its tasks only teach their category.
  std::string category;              ///< Empty for `usual_category`.
  Footprint least;                   ///< Of a portion: what the parent knows its tasks to need.

  bool is_valid() const { return mode <= SizeMode::learn; }
  ROTA_FIELDS(mode, category, least)
};

/// What the completed tasks of a category have used. An outlier is forgotten after two windows.
struct Category {
  Footprint peak;  ///< In this window.
  Footprint earlier_peak;
  std::uint32_t tasks = 0;  ///< In this window.
  TimePoint last_used{};
  ROTA_FIELDS(peak, earlier_peak, tasks, last_used)
};

/// Why a worker could not give an attempt the disk that it needs.
enum class DiskTrouble : std::uint8_t {
  none,
  crowded,  ///< Other tasks hold the room for now. The outcome is `unstarted`.
  full,     ///< No task's end would make room. The attempt has failed through no fault of its own.
};

/// What an attempt with a sandbox has moved and used.
struct Staged {
  Duration input_time{};   ///< From its launch to its process's start.
  Duration output_time{};  ///< From its process's end until its outputs were in place.
  std::int64_t fetched_bytes = 0;
  std::int64_t cached_bytes = 0;  ///< Of inputs that the worker had already.
  std::int64_t sent_bytes = 0;
  std::int64_t peak_disk_bytes = 0;  ///< Beyond its inputs.
  std::int64_t oversize_bytes = 0;   ///< What its inputs take, if the worker has less disk.
  DiskTrouble disk_trouble = DiskTrouble::none;
  ROTA_FIELDS(input_time, output_time, fetched_bytes, cached_bytes, sent_bytes, peak_disk_bytes,
              oversize_bytes, disk_trouble)
};

}  // namespace rota::inline model
