#include "core/worker/task_files.hpp"

#include "core/model/staging.hpp"
#include "core/model/text.hpp"
#include "core/worker/as_slurm.hpp"

namespace rota::worker {
namespace {

OutputFile::Sharing sharing_of(const JobOptions& options, Stream stream, const JobRef& id) {
  const auto& ranges =
      options.process.file_plan->shared_logs[options.process.error.empty() ? 0 : raw(stream)];
  const auto index = id.index.value_or(0);
  if (std::ranges::any_of(
          ranges, [&](const auto& range) { return range.first <= index && index <= range.second; }))
    return OutputFile::Sharing::other_tasks;
  // Only the first node of a Slurm job opens its logs.
  return options.request.nodes > 1 && !options.slurm ? OutputFile::Sharing::other_ranks
                                                     : OutputFile::Sharing::nobody;
}

/// Returns whether a path of `sbatch` has `%j`, `%J` or `%A`, with or without a width.
bool names_the_job(std::string_view pattern) {
  for (auto place = pattern.find('%'); place != std::string_view::npos;
       place = pattern.find('%', place + 1)) {
    place = pattern.find_first_not_of("0123456789", place + 1);
    if (place == std::string_view::npos) break;
    if (pattern[place] == 'j' || pattern[place] == 'J' || pattern[place] == 'A') return true;
  }
  return false;
}

const std::string& log_pattern_of(const JobOptions& options, Stream stream) {
  return stream == Stream::err && !options.process.error.empty() ? options.process.error
                                                                 : options.process.output;
}

std::uint32_t attempt_number_of(const Launch& launch) {
  const auto& origin = launch.program.options->origin;
  return origin ? origin->attempt : launch.attempt.number;
}

/// Returns the id of the group of tasks that must not replace each other's outputs, or 0.
std::uint64_t writer_group_of(const Shared<FilePlan>& plan, JobId job) {
  if (!plan || plan->rivals == FilePlan::Rivals::none) return 0;
  return plan->submission + (plan->rivals == FilePlan::Rivals::job ? raw(job) : 0);
}

std::uint64_t resume_key_of(const JobOptions& options, const JobRef& task) {
  const auto& plan = options.process.file_plan;
  if (options.resumes == 0 || !plan) return 0;
  return stable_hash(std::to_string(plan->submission) + " " + task.text()) | 1U;
}

}  // namespace

bool is_device_path(std::string_view path) {
  return path.starts_with("/proc/") ||
         (path.starts_with("/dev/") && !path.starts_with("/dev/shm/"));
}

std::string output_path(const JobOptions& options, Stream stream, const JobRef& id,
                        const Table* row, const std::string& host) {
  const auto& pattern = log_pattern_of(options, stream);
  const auto path =
      options.slurm ? expand_slurm_path(pattern, id, host) : expand_path(pattern, {id, row});
  return pattern.empty() || path.starts_with('/') ? path
                                                  : working_folder(options, {id, row}) + "/" + path;
}

OutputFile describe_log(const JobOptions& options, Stream stream, const TaskValues& values,
                        std::uint32_t attempt, const std::string& host) {
  OutputFile file{output_path(options, stream, values.id, values.row, host)};
  const auto& plan = options.process.file_plan;
  if (file.path.empty() || !plan || is_device_path(file.path) ||
      (options.slurm && options.slurm->appends))
    return file;
  file.writer = {.group = plan->submission, .task = values.id, .attempt = attempt};
  file.sharing = sharing_of(options, stream, values.id);
  file.spans_machines = plan->spans_machines;
  // Slurm's users count on a new file for each job, but every instance numbers its jobs from 1.
  file.keeps_earlier = options.slurm && names_the_job(log_pattern_of(options, stream));
  return file;
}

std::array<OutputFile, 2> describe_output_files(const Launch& launch, const TaskValues& values,
                                                const WorkerInfo& worker) {
  std::array<OutputFile, 2> files;
  for (const auto stream : {Stream::out, Stream::err}) {
    files[raw(stream)] = describe_log(*launch.program.options, stream, values,
                                      attempt_number_of(launch), worker.host);
  }
  if (files[1].path == files[0].path) files[1].writer = {};
  return files;
}

Shared<Sandbox> describe_sandbox(const Launch& launch, std::uint32_t rank, const TaskValues& values,
                                 const WorkerInfo& worker, InstanceId instance) {
  const auto& attempt = launch.attempt;
  const auto& options = *launch.program.options;
  if (!options.staging) return nullptr;
  const auto& plan = options.process.file_plan;
  return share(
      Sandbox{.inputs = inputs_of(options, values),
              .outputs = rank == 0 ? outputs_of(options, values) : std::vector<TaskFile>{},
              .writer = {.group = writer_group_of(plan, values.id.job),
                         .task = values.id,
                         .attempt = attempt_number_of(launch)},
              .takes_turns = plan && plan->takes_turns,
              .worker_disk_bytes = worker.capacity.disk_bytes,
              .worker_cpus = worker.capacity.cpus_milli / whole,
              .has_other_ranks = attempt.parts.size() > 1,
              .may_run_again = options.requeue,
              .known_disk_bytes = options.request.guess_disk ? 0 : attempt.request.each.disk_bytes,
              .attempt = attempt.id,
              .instance = instance,
              .resume_key = resume_key_of(options, values.id)});
}

}  // namespace rota::worker
