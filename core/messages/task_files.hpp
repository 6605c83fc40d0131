// The files that a task reads and writes, as a worker describes them to its stager and keepers.
#pragma once

#include "core/model/job.hpp"

namespace rota {

/// Where one of a task's two streams goes.
struct OutputFile {
  std::string path;  ///< Empty: the stream goes to the instance.
  bool truncate = false;
  ROTA_FIELDS(path, truncate)
};

/// The files of a task that runs in a folder of its own.
struct Sandbox {
  std::string home;
  std::vector<StagedFile> inputs;
  std::vector<StagedFile> outputs;
  std::int64_t worker_disk_bytes = 0;  ///< 0 for whatever is free.
  std::int64_t worker_cpus = 0;
  /// Not a rank among several: those that wait for each other could hold the room that they wait
  /// for.
  bool may_wait = true;
  /// What its job states or has learned that it writes; 0 if that is unknown, or only a share.
  std::int64_t known_disk_bytes = 0;
  ROTA_FIELDS(home, inputs, outputs, worker_disk_bytes, worker_cpus, may_wait, known_disk_bytes)
};

}  // namespace rota
