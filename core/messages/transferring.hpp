// Messages to and from the *depot*, which reads and writes an instance's files for its workers.
//
// A worker asks as a client, on a connection of its own, and may repeat any request. `home` is the
// path of the instance that has the files: the depot of any other passes the request to its parent.
#pragma once

#include "core/messages/nesting.hpp"
#include "core/messages/task_files.hpp"
#include "core/model/ids.hpp"

namespace rota::inline messages {

/// The most that one request reads or writes.
inline constexpr std::int64_t most_bytes_at_once = std::int64_t{512} << 10U;
inline constexpr std::size_t most_files_at_once = 256;
inline constexpr std::size_t most_paths_to_find = 4096;

/// The answer to any request that was not carried out.
struct TransferFailure {
  enum class Kind : std::uint8_t {
    busy,     ///< Ask again in a moment.
    broken,   ///< Begin the transfer again, a few times.
    lasting,  ///< The file is missing, or of no use.
    refused,  ///< The outputs may not have their final names.
  };
  Kind kind = Kind::broken;
  std::string message;
  ROTA_FIELDS(kind, message)
};

/// From a submitter, who leaves `home` empty to learn it, or from the queue.
struct FindInputs {
  std::string home;
  std::vector<std::string> paths;
  JobId job{};                                  ///< The answer repeats it.
  std::map<std::string, std::string> patterns;  ///< By path, for those that have wildcards.
  ROTA_FIELDS(home, paths, job, patterns)
};

struct InputsFound {
  std::string home;
  std::vector<std::pair<std::uint32_t, std::string>> problems;  ///< By place among the paths.
  JobId job{};
  std::vector<std::int64_t> bytes;  ///< Of each path, for a submitter.
  ROTA_FIELDS(home, problems, job, bytes)
};

/// A list of these begins with an input or an output itself. A folder comes before what is in it.
struct FileEntry {
  std::string name;  ///< Within the first, whose own is empty.
  bool is_folder = false;
  std::uint32_t mode = 0;
  std::int64_t bytes = 0;
  std::string digest;  ///< Of an input's content.
  ROTA_FIELDS(name, is_folder, mode, bytes, digest)
};

struct ListInputs {
  std::string home;
  std::vector<TaskFile> inputs;
  bool afresh = false;  ///< Trust no digest from before.
  ROTA_FIELDS(home, inputs, afresh)
};

struct InputList {
  /// An input, or one match of an input's pattern.
  struct Input {
    std::uint32_t asked = 0;  ///< The place of that input in the request.
    std::string path;
    std::string name;
    std::vector<FileEntry> entries;
    ROTA_FIELDS(asked, path, name, entries)
  };
  std::vector<Input> inputs;
  ROTA_FIELDS(inputs)
};

struct Fetch {
  struct Extent {
    std::string path;
    std::int64_t offset = 0;
    std::int64_t bytes = 0;
    ROTA_FIELDS(path, offset, bytes)
  };
  std::string home;
  std::vector<Extent> extents;
  ROTA_FIELDS(home, extents)
};

struct Fetched {
  std::vector<std::string> pieces;
  ROTA_FIELDS(pieces)
};

/// On whose behalf outputs are put in place: an attempt, or else a child that has vouched for one.
struct AttemptRef {
  AttemptId attempt{};
  ChildId child;
  ROTA_FIELDS(attempt, child)
};

/// A step in sending an attempt's outputs, answered with `Done`. The first step is answered before
/// any other is sent, and all the others before the last.
struct Upload {
  struct Output {
    enum class Kind : std::uint8_t {
      result,
      update,      ///< A result that may replace one from another task.
      unfinished,  ///< What an unsuccessful attempt wrote. It becomes PATH.attempt-N.
      log,
    };
    Kind kind = Kind::result;
    std::string path;
    std::string name;  ///< For it to take, if the path is a folder.
    std::vector<FileEntry> entries;
    OutputFile log;
    std::uint64_t log_id = 0;  ///< Random, and the same each time that this log is sent.
    ROTA_FIELDS(kind, path, name, entries, log, log_id)
  };
  struct Piece {
    std::uint32_t file = 0;  ///< Counts the entries of all the outputs, less the folders.
    std::int64_t offset = 0;
    std::string bytes;
    std::string digest;
    ROTA_FIELDS(file, offset, bytes, digest)
  };
  std::string home;
  std::uint64_t transfer = 0;   ///< Random.
  std::vector<Output> outputs;  ///< In the first step.
  FileWriter writer;
  std::uint32_t umask = 0;
  std::vector<Piece> pieces;
  std::optional<AttemptRef> warrant;  ///< In the last.
  // The rest are steps that send nothing.
  bool abandon = false;
  std::vector<std::uint64_t> settled_logs;  ///< With `abandon`: these will not be sent again.
  /// With a warrant. It is `busy` while another rank runs, and `refused` if one has failed.
  bool awaits_ranks = false;
  ROTA_FIELDS(home, transfer, outputs, writer, umask, pieces, warrant, abandon, settled_logs,
              awaits_ranks)
};

/// From the depot to the resource actor and back, so that a stale attempt replaces no file.
struct CheckAttempt {
  std::uint64_t number = 0;
  AttemptRef warrant;
  bool holds = false;
  /// How the attempt's ranks other than 0 stand. With one rank, they have all succeeded.
  enum class OtherRanks : std::uint8_t { succeeded, running, failed };
  OtherRanks other_ranks = OtherRanks::succeeded;
  ROTA_FIELDS(number, warrant, holds, other_ranks)
};

}  // namespace rota::inline messages
