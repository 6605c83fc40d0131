// What a user states about a worker, on the command line or in a cluster file.
#pragma once

#include <optional>

#include "config/options.hpp"
#include "core/model/resources.hpp"
#include "os/fd.hpp"

namespace rota::config {

struct Declared {
  std::optional<std::string> name;
  std::optional<std::int64_t> cpus_milli;
  std::optional<std::int64_t> mem_bytes;
  std::optional<std::int64_t> gpus_milli;
  std::optional<std::int64_t> disk_bytes;
  Resources counts;
  Labels labels;
  Taints taints;
  bool is_slice = false;
  Path workdir;
  std::optional<Path> cgroup;  ///< Empty for none.
  std::optional<Duration> lifetime;
  Duration idle_timeout = endless;
};

const OptionSpecs& worker_option_specs();
/// Those of the options that are a worker's, for its command line.
std::vector<std::string> worker_arguments(const Options& options);
/// Throws `InputError`.
Declared parse_worker_options(const Options& options);

}  // namespace rota::config
