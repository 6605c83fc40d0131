// Messages between a worker and the keepers, the small processes that each run one task at a time.
#pragma once

#include <variant>

#include "core/model/attempt.hpp"
#include "core/model/job.hpp"

namespace rota {

struct Spawn {
  struct File {
    std::string path;  ///< Empty: the stream goes to the instance.
    bool truncate = false;
    ROTA_FIELDS(path, truncate)
  };
  Words command;
  Words environment;
  std::string cwd;
  std::uint32_t umask = 0;
  std::array<File, 2> files;
  std::vector<std::uint32_t> cpus;  ///< The system's numbers; empty when not pinned.
  Duration limit = endless;
  Duration grace{};
  std::uint64_t output_limit_bytes = 0;  ///< For each stream; the rest is counted and dropped.
  std::uint64_t credit_bytes = 0;        ///< Output that may be sent before more credit comes.
  bool takes_input = false;
  ROTA_FIELDS(command, environment, cwd, umask, files, cpus, limit, grace, output_limit_bytes,
              credit_bytes, takes_input)
};

struct Terminate {
  bool at_once = false;  ///< Without the grace period.
  ROTA_FIELDS(at_once)
};

struct SetLimit {
  Duration limit = endless;
  ROTA_FIELDS(limit)
};

struct Credit {
  std::uint64_t bytes = 0;
  ROTA_FIELDS(bytes)
};

struct Feed {
  std::string bytes;  ///< Empty closes the standard input.
  ROTA_FIELDS(bytes)
};

struct ToKeeper {
  AttemptId attempt{};
  std::variant<Spawn, Terminate, SetLimit, Credit, Feed> order;
  ROTA_FIELDS(attempt, order)
};

struct Printed {
  Stream stream = Stream::out;
  std::string bytes;
  ROTA_FIELDS(stream, bytes)
};

/// The last `Feed` is in the task's pipe.
struct Fed {
  ROTA_FIELDS()
};

/// A `Result` comes last, when no process of the task is left.
struct FromKeeper {
  AttemptId attempt{};
  std::variant<Printed, Fed, Result> event;
  ROTA_FIELDS(attempt, event)
};

}  // namespace rota
