// These messages go to and from the file server, which reads and writes an instance's files for its
// workers.
//
// A worker asks the root's file server as a client, on a connection of its own, and may repeat any
// request. Every instance of a tree runs on one machine, so that server has the files of them all.

#pragma once

#include "core/messages/nesting.hpp"
#include "core/messages/task_files.hpp"
#include "core/model/ids.hpp"

namespace rota::inline messages {

/// One request reads or writes no more than this.
inline constexpr std::int64_t most_bytes_at_once = std::int64_t{512} << 10U;
inline constexpr std::size_t most_files_at_once = 256;
inline constexpr std::size_t most_paths_to_find = 4096;

/// Answers any request that the file server did not carry out.
struct TransferFailure {
  enum class Kind : std::uint8_t {
    busy,  ///< The worker should ask again in a moment.
    /// The worker should begin the transfer again, a few times at most.
    broken,
    lasting,  ///< The file is missing, or of no use.
    refused,  ///< The outputs may not have their final names.
  };
  Kind kind = Kind::broken;
  std::string message;
  ROTA_FIELDS(kind, message)
};

/// Asks whether inputs exist. The queue sends it, and so does a submitter, who leaves `home` empty
/// to learn it.
struct FindInputs {
  std::string home;
  std::vector<std::string> paths;
  JobId job{};  ///< The answer repeats this.
  /// This has the pattern of each path that has wildcards.
  std::map<std::string, std::string> patterns;
  ROTA_FIELDS(home, paths, job, patterns)
};

struct InputsFound {
  std::string home;
  /// Each problem comes with the place of its path in the request.
  std::vector<std::pair<std::uint32_t, std::string>> problems;
  JobId job{};
  std::vector<std::int64_t> bytes;  ///< A submitter gets the size of each path here.
  ROTA_FIELDS(home, problems, job, bytes)
};

/// Describes a file or a folder. A list of entries begins with the input or output itself, and a
/// folder comes before what is in it.
struct FileEntry {
  std::string name;  ///< The name is relative to the first entry, whose own name is empty.
  bool is_folder = false;
  std::uint32_t mode = 0;
  std::int64_t bytes = 0;
  std::string digest;  ///< For an input, this is the digest of its content.
  ROTA_FIELDS(name, is_folder, mode, bytes, digest)
};

struct ListInputs {
  std::vector<TaskFile> inputs;
  bool afresh = false;  ///< The file server must trust no digest from before.
  /// The list is to begin with the outputs that were last saved under this key, unless it is 0.
  std::uint64_t resume_key = 0;
  ROTA_FIELDS(inputs, afresh, resume_key)
};

struct InputList {
  /// Describes an input, or one match of an input's pattern.
  struct Input {
    std::uint32_t asked = 0;  ///< This is the place of that input in the request.
    std::string path;
    std::string name;
    std::vector<FileEntry> entries;
    bool is_saved_output = false;  ///< If this is true, `asked` means nothing.
    ROTA_FIELDS(asked, path, name, entries, is_saved_output)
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
  std::vector<Extent> extents;
  ROTA_FIELDS(extents)
};

struct Fetched {
  std::vector<std::string> pieces;
  ROTA_FIELDS(pieces)
};

/// Says on whose behalf outputs are put in place.
struct AttemptRef {
  AttemptId attempt{};
  InstanceId instance = root_instance;

  ROTA_FIELDS(attempt, instance)
};

/// Holds one step in sending an attempt's outputs. The first step is answered before any other is
/// sent, and all the others are answered before the last is sent.
struct Upload {
  struct Output {
    enum class Kind : std::uint8_t {
      result,
      update,  ///< This is a result that may replace one from another task.
      /// An unsuccessful attempt wrote this. It becomes PATH.attempt-N.
      unfinished,
      log,
    };
    Kind kind = Kind::result;
    std::string path;
    std::string name;  ///< The output takes this name if the path is a folder.
    std::vector<FileEntry> entries;
    OutputFile log;
    std::uint64_t log_id = 0;  ///< This random number is the same each time that this log is sent.
    std::string name_in_sandbox;
    ROTA_FIELDS(kind, path, name, entries, log, log_id, name_in_sandbox)
  };
  struct Piece {
    /// This counts the entries of all the outputs, except for the folders.
    std::uint32_t file = 0;
    std::int64_t offset = 0;
    std::string bytes;
    std::string digest;
    ROTA_FIELDS(file, offset, bytes, digest)
  };
  std::uint64_t transfer = 0;  ///< This random number is the same in all the steps.
  /// Only the first step has these.
  std::vector<Output> outputs;
  FileWriter writer;
  std::uint32_t umask = 0;
  std::vector<Piece> pieces;
  std::optional<AttemptRef> attempt_ref;  ///< Only the last step has this.
  // The remaining members are for steps that send no data.
  bool abandon = false;
  std::vector<std::uint64_t> settled_logs;  ///< With `abandon`, these logs will not be sent again.
  /// The step asks how the attempt's other ranks have ended. The answer is `busy` while one runs,
  /// and `refused` if one has failed.
  bool awaits_ranks = false;

  /// A task that may be resumed has this in its first step, and all its attempts have the same. The
  /// server remembers under it where the unfinished outputs have gone.
  std::uint64_t resume_key = 0;
  ROTA_FIELDS(transfer, outputs, writer, umask, pieces, attempt_ref, abandon, settled_logs,
              awaits_ranks, resume_key)
};

/// The file server asks the resource actor whether an attempt still counts, so that a stale attempt
/// replaces no file. The answer is of the same type.
struct CheckAttempt {
  std::uint64_t number = 0;
  AttemptRef attempt_ref;
  bool holds = false;
  /// Says how the attempt's ranks other than 0 stand. With only one rank, they count as succeeded.
  enum class OtherRanks : std::uint8_t { succeeded, running, failed };
  OtherRanks other_ranks = OtherRanks::succeeded;
  ROTA_FIELDS(number, attempt_ref, holds, other_ranks)
};

}  // namespace rota::inline messages
