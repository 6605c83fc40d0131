#include "cli/slurm/step_streams.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cstdio>

#include "cli/slurm/commands.hpp"
#include "config/slurm/ids.hpp"
#include "config/slurm/values.hpp"
#include "config/units.hpp"
#include "core/model/text.hpp"
#include "core/worker/as_slurm.hpp"
#include "os/system.hpp"

namespace rota::cli {
namespace {

constexpr const char* own_input = "/proc/self/fd/0";

/// Says whether the script writes there, so that to empty the file would erase the job's log.
bool is_log_of_the_job(const Path& path) {
  std::error_code absent;
  return equivalent(path, "/proc/self/fd/1", absent) || equivalent(path, "/proc/self/fd/2", absent);
}

/// Moves aside what a step wrote before the job was requeued, as the worker does for the script.
void keep_earlier_step_log(const Path& path) {
  const auto earlier = os::environment_variable("SLURM_RESTART_COUNT");
  std::error_code absent;
  if (!earlier || !is_regular_file(symlink_status(path, absent))) return;
  const auto kept = path.string() + ".attempt-" + *earlier;
  if (!std::filesystem::exists(kept, absent) && std::rename(path.c_str(), kept.c_str()) != 0)
    os::throw_system_error("cannot keep the earlier attempt's output as " + in_quotes(kept));
}

}  // namespace

StepStreams::StepStreams(const config::Options& options, std::uint32_t step, std::size_t tasks)
    : options_(options),
      step_(step),
      tasks_(tasks),
      input_(options.get("input").value_or("all")),
      appends_(config::parse_open_mode(options.get("open-mode").value_or("truncate"))) {}

bool StepStreams::must_copy_input() const {
  std::error_code error;
  const auto kind = std::filesystem::status(own_input, error);
  return tasks_ > 1 && lower_case(input_) == "all" && (is_fifo(kind) || is_socket(kind));
}

os::Fd StepStreams::input_of(std::uint32_t rank) const {
  const auto reader = config::whole_number(input_);
  if (!reader && lower_case(input_) != "all")
    return os::open_file(path_for(input_, rank), O_RDONLY);
  if (reader && *reader != rank) return {};
  if (std::error_code error; !reader && tasks_ > 1 && is_regular_file(Path{own_input}, error)) {
    // The file is opened anew, so that each task has a position of its own.
    auto file = os::open_file(own_input, O_RDONLY);
    lseek(file.get(), lseek(STDIN_FILENO, 0, SEEK_CUR), SEEK_SET);
    return file;
  }
  return os::Fd{fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)};
}

os::Fd StepStreams::output_of(std::uint32_t rank, Stream stream) {
  const auto given =
      options_.get(stream == Stream::err && options_.has("error") ? "error" : "output");
  if (!given || lower_case(*given) == "all") return {};
  if (const auto writer = config::whole_number(*given);
      writer && *writer >= 0 && static_cast<std::size_t>(*writer) < tasks_)
    return *writer == rank ? os::Fd{} : os::open_file("/dev/null", O_WRONLY);
  const Path path = path_for(*given, rank);
  const bool empties = opened_.insert(path).second && !appends_ && !is_log_of_the_job(path);
  if (empties) keep_earlier_step_log(path);
  std::error_code error;  // If the folder cannot be made, the next call says why.
  create_directories(path.parent_path(), error);
  return os::open_file(path, O_WRONLY | O_CREAT | O_APPEND | (empties ? O_TRUNC : 0), 0666);
}

std::string StepStreams::path_for(const std::string& pattern, std::uint32_t rank) const {
  const auto text_of = [](const char* name) { return os::environment_variable(name).value_or(""); };
  return worker::expand_slurm_path(
      config::settle_slurm_path(pattern, options_.get("job-name").value_or(""), os::user_name()),
      config::parse_slurm_id(text_of("SLURM_JOB_ID")), text_of("SLURMD_NODENAME"),
      worker::SlurmStep{step_, rank});
}

}  // namespace rota::cli
