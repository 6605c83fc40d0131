#include "cli/slurm/step_size.hpp"

#include <fmt/core.h>

#include <numeric>

#include "config/slurm/flags.hpp"
#include "config/slurm/values.hpp"
#include "config/spelling.hpp"
#include "config/units.hpp"
#include "core/model/errors.hpp"

namespace rota::cli {
namespace {

using StepCount = std::optional<std::size_t>;

std::size_t parse_step_count(const std::string& option, std::string_view text) {
  return static_cast<std::size_t>(config::parse_integer("--" + option, text, 1, 100'000));
}

StepCount count_given(const config::Options& options, const std::string& name) {
  const auto value = options.get(name);
  return value ? StepCount{parse_step_count(name, *value)} : std::nullopt;
}

StepCount tasks_given(const config::Options& options) {
  const auto tasks = count_given(options, "ntasks");
  return tasks ? tasks : count_given(options, "ntasks-per-node");
}

StepCount gpus_given(const config::Options& options, const std::string& name) {
  const auto value = options.get(name);
  return value ? StepCount{config::parse_gpu_count("--" + name, *value)} : std::nullopt;
}

/// Returns the GPUs of the whole step, which any of three options can give.
StepCount all_gpus_given(const config::Options& options) {
  auto gpus = std::max(gpus_given(options, "gpus"), gpus_given(options, "gpus-per-node"));
  if (const auto list = options.get("gres"))
    gpus = std::max(gpus, StepCount{config::parse_gres(*list).gpus_milli / whole});
  return gpus;
}

}  // namespace

StepSize::StepSize(const config::Options& typed, const config::Options& inherited,
                   StepSlots::Amounts of_job)
    : of_job_(of_job) {
  const auto options = config::with_defaults(inherited, typed);
  if (parse_step_count("nodes", config::split(options.get("nodes").value_or("1"), '-').front()) > 1)
    throw InputError("--nodes above 1 is not supported by Rota: the job has one worker");
  const auto tasks_of_job = tasks_given(inherited).value_or(1);
  tasks_ = tasks_given(typed).value_or(tasks_of_job);
  count_gpus(typed, options);
  count_cpus(options, tasks_of_job);
  if (options.has("overcommit") || options.has("overlap")) held_.cpus = 0;
  if (held_.cpus > of_job.cpus || held_.gpus > of_job.gpus) {
    throw InputError(fmt::format("the step needs {} CPUs and {} GPUs, and the job has {} and {}",
                                 held_.cpus, held_.gpus, of_job.cpus, of_job.gpus));
  }
  if (options.has("overlap")) held_.gpus = 0;
  if (const auto binding = options.get("gpu-bind"); binding && usable_.gpus > 0)
    bind_gpus(*binding);
}

void StepSize::count_gpus(const config::Options& typed, const config::Options& options) {
  auto all = all_gpus_given(typed);
  auto each = gpus_given(options, "gpus-per-task");
  // A number for the whole step overrides the job's number for each task, if the two disagree.
  if (all && each && !typed.has("gpus-per-task") && *all != tasks_ * *each) each.reset();
  if (const auto inherited = all_gpus_given(options); !all && !each && inherited < of_job_.gpus)
    all = inherited;
  gpus_per_task_ = each.value_or(0);
  held_.gpus = std::max(all.value_or(0), tasks_ * gpus_per_task_);
  usable_.gpus = all || each ? held_.gpus : of_job_.gpus;
}

void StepSize::count_cpus(const config::Options& options, std::size_t tasks_of_job) {
  const auto each = count_given(options, "cpus-per-task");
  const auto for_gpus = each ? 0 : held_.gpus * count_given(options, "cpus-per-gpu").value_or(0);
  held_.cpus = std::max(tasks_ * each.value_or(1), for_gpus);
  const bool is_exact = !options.has("whole") &&
                        (each || for_gpus > 0 || options.has("exact") || options.has("exclusive"));
  usable_.cpus = is_exact ? std::min(held_.cpus, of_job_.cpus) : of_job_.cpus;
  // A step with fewer tasks than its job probably has other steps beside it.
  cpus_of_a_task_ = usable_.cpus / (is_exact ? tasks_ : std::max(tasks_, tasks_of_job));
}

void StepSize::bind_gpus(std::string_view binding) {
  if (binding.starts_with("verbose,")) binding.remove_prefix(binding.find(',') + 1);
  const auto kind = binding.substr(0, binding.find(':'));
  const auto value = binding.substr(std::min(kind.size() + 1, binding.size()));
  if (kind == "closest" || kind == "verbose") return;  // Rota knows no GPU's distance.
  gpus_per_task_ = 0;
  if (kind == "per_task") {
    gpus_per_task_ = std::min(parse_step_count("gpu-bind", value), usable_.gpus);
  } else if (kind == "single") {
    tasks_per_gpu_ = parse_step_count("gpu-bind", value);
  } else if (kind == "map_gpu") {
    for (const auto entry : config::split(value, ',')) {
      // An entry is such as `3`, or `3*2` for two tasks.
      const auto parts = config::split(entry, '*');
      const auto place = config::parse_integer("--gpu-bind", parts[0], 0,
                                               static_cast<std::int64_t>(usable_.gpus) - 1);
      gpu_by_rank_.insert(gpu_by_rank_.end(),
                          parts.size() > 1 ? parse_step_count("gpu-bind", parts[1]) : 1,
                          static_cast<std::size_t>(place));
    }
  } else if (kind != "none") {
    config::refuse_value(
        "gpu-bind", binding,
        "is not supported: write none, closest, single:N, per_task:N or map_gpu:LIST");
  }
}

std::vector<std::size_t> StepSize::gpus_of(std::uint32_t rank) const {
  if (!gpu_by_rank_.empty()) return {gpu_by_rank_[rank % gpu_by_rank_.size()]};
  if (tasks_per_gpu_ > 0) return {rank / tasks_per_gpu_ % usable_.gpus};
  std::vector<std::size_t> places(gpus_per_task_ > 0 ? gpus_per_task_ : usable_.gpus);
  std::iota(places.begin(), places.end(), rank * gpus_per_task_);
  for (auto& place : places) place %= usable_.gpus;
  return places;
}

}  // namespace rota::cli
