#include "core/worker/task_files.hpp"

#include "core/model/staging.hpp"
#include "core/worker/as_slurm.hpp"

namespace rota {
namespace {

/// Whether no other process writes to the same file, so that it may be emptied first.
bool is_sole_writer(const JobOptions& options, Stream stream, const TaskValues& values,
                    const std::string& path) {
  if (options.request.nodes > 1) return false;
  if ((options.origin ? options.origin->tasks : options.indices.tasks()) == 1) return true;
  auto other_id = values.id;
  other_id.index = other_id.index.value_or(0) + 1;
  std::optional<Table> other_row;
  if (values.row != nullptr) {
    other_row = *values.row;
    for (auto& cell : other_row->cells) cell = cell == "a" ? "b/b" : "a";
  }
  return output_path(options, stream, other_id, other_row ? &*other_row : nullptr, "") != path;
}

}  // namespace

std::string output_path(const JobOptions& options, Stream stream, const JobRef& id,
                        const Table* row, const std::string& host) {
  const auto& pattern =
      stream == Stream::err && !options.error.empty() ? options.error : options.output;
  const auto path =
      options.slurm ? expand_slurm_path(pattern, id, host) : expand_path(pattern, {id, row});
  return pattern.empty() || path.starts_with('/') ? path
                                                  : working_folder(options, {id, row}) + "/" + path;
}

std::array<OutputFile, 2> describe_output_files(const Launch& launch, std::uint32_t /*rank*/,
                                                const TaskValues& values,
                                                const WorkerInfo& worker) {
  const auto& options = *launch.program.options;
  std::array<OutputFile, 2> files;
  for (const auto stream : {Stream::out, Stream::err}) {
    auto& file = files[raw(stream)];
    file.path = output_path(options, stream, values.id, values.row, worker.host);
    file.truncate =
        !file.path.empty() && (options.slurm ? !options.slurm->appends
                                             : is_sole_writer(options, stream, values, file.path));
  }
  return files;
}

Shared<Sandbox> describe_sandbox(const Launch& launch, std::uint32_t rank, const TaskValues& values,
                                 const WorkerInfo& worker) {
  const auto& attempt = launch.attempt;
  const auto& options = *launch.program.options;
  if (!options.staging) return nullptr;
  return share(Sandbox{options.staging->home, inputs_of(options, values),
                       rank == 0 ? outputs_of(options, values) : std::vector<StagedFile>{},
                       worker.capacity.disk_bytes, worker.capacity.cpus_milli / whole,
                       attempt.parts.size() == 1,
                       options.request.guess_disk ? 0 : attempt.request.each.disk_bytes});
}

}  // namespace rota
