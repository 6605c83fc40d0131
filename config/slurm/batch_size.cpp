#include "config/slurm/batch_size.hpp"

#include "config/slurm/flags.hpp"
#include "config/slurm/nodes.hpp"
#include "config/slurm/values.hpp"
#include "config/strings.hpp"
#include "config/units.hpp"
#include "core/model/errors.hpp"

namespace rota::config {
namespace {

constexpr std::int64_t bytes_in_a_mib = std::int64_t{1} << 20U;
/// This is the default of Slurm's `KillWait`.
constexpr Duration slurm_grace = std::chrono::seconds{30};

/// Works out a job's size from the many options by which `sbatch` can state it.
class BatchSizer {
 public:
  BatchSizer(const Options& options, const BatchContext& context, BatchEnvironment& environment)
      : options_(options), context_(context), environment_(environment) {}

  void set_size(Request& request) {
    auto& size = request.each;
    const auto tasks = count_tasks();
    size = stated_size(tasks);
    request.limit = parse_slurm_time("--time", options_.get("time").value_or("0"));
    request.grace = slurm_grace;
    if (!request.is_sound()) throw InputError("the job asks for more than any machine has");
    const bool takes_all_memory = !memory_option().first.empty() && size.mem_bytes == 0;
    // The instance has only one user, so `--exclusive=user` holds already.
    if (const auto mode = options_.get("exclusive"); mode && mode != "user" && mode != "mcs") {
      const auto node = whole_node(WholeOf::cpus_and_gpus, request, context_.workers());
      size.cpus_milli = node.cpus_milli / whole * whole;
      size.gpus_milli = node.gpus_milli;
      size.named = node.named;
      size.mem_bytes = std::min(stated_memory(size), node.mem_bytes);
    }
    if (takes_all_memory)
      size.mem_bytes = whole_node(WholeOf::memory, request, context_.workers()).mem_bytes;
    request.pin = options_.has("cpus-per-task") || size.cpus_milli > whole;
    describe_size(size, tasks);
  }

 private:
  std::optional<std::int64_t> count(const std::string& name) const {
    const auto value = options_.get(name);
    return value ? std::optional{parse_integer("--" + name, *value, 1, 100'000)} : std::nullopt;
  }
  std::int64_t gpus_by(const std::string& name) const {
    return parse_gpu_count("--" + name, options_.get(name).value_or("0"));
  }

  /// Returns the number of Slurm's tasks, which are the processes that `srun` would start.
  std::int64_t count_tasks() {
    if (const auto nodes = options_.get("nodes");
        nodes && parse_integer("--nodes", split(*nodes, '-').front(), 1, INT32_MAX) > 1)
      refuse_value(
          "nodes", *nodes,
          "is not supported: a script gets one worker, and `rota run --ranks N --nodes M` several");
    const auto per_node = count("ntasks-per-node");
    auto tasks = count("ntasks") ? count("ntasks") : per_node;
    if (per_node && tasks > per_node)
      refuse_value("ntasks-per-node", std::to_string(*per_node),
                   "with more --ntasks needs several nodes, which is not supported");
    if (const auto each = gpus_by("gpus-per-task"); !tasks && each > 0 && gpus_by("gpus") > each)
      tasks = gpus_by("gpus") / each;
    if (per_node) environment_.set("NTASKS_PER_NODE", *per_node);
    if (tasks) {
      environment_.set("NTASKS", *tasks);
      environment_.set("NPROCS", *tasks);
    }
    return tasks.value_or(1);
  }

  /// Returns the size that the options state, without what `--exclusive` and `--mem=0` add.
  Resources stated_size(std::int64_t tasks) const {
    auto size = parse_gres(options_.get("gres").value_or("none"));
    const auto gpus = std::max({size.gpus_milli / whole, gpus_by("gpus"), gpus_by("gpus-per-node"),
                                tasks * gpus_by("gpus-per-task")});
    size.gpus_milli = gpus * whole;
    size.cpus_milli =
        whole * std::max({tasks * count("cpus-per-task").value_or(1),
                          gpus * count("cpus-per-gpu").value_or(0), count("mincpus").value_or(0)});
    size.disk_bytes = parse_slurm_size("--tmp", options_.get("tmp").value_or("0"));
    size.mem_bytes = stated_memory(size);
    return size;
  }

  Options::Entry memory_option() const {
    return last_of(options_, {"mem", "mem-per-cpu", "mem-per-gpu"});
  }

  /// Returns the memory that the options state for a job with the CPUs and GPUs of `size`.
  std::int64_t stated_memory(const Resources& size) const {
    const auto [flag, value] = memory_option();
    if (flag.empty()) return 0;
    const auto each = parse_slurm_size("--" + flag, value);
    std::int64_t times = 1;
    if (flag == "mem-per-cpu") times = size.cpus_milli / whole;
    if (flag == "mem-per-gpu") times = size.gpus_milli / whole;
    if (times == 0) refuse_value(flag, value, "needs GPUs");
    if (each > INT64_MAX / times) refuse_value(flag, value, "is too much");
    return each * times;
  }

  /// Sets the variables by which Slurm tells a job its size.
  void describe_size(const Resources& size, std::int64_t tasks) {
    const auto cpus = size.cpus_milli / whole;
    const auto per_task = count("cpus-per-task");
    if (per_task) environment_.set("CPUS_PER_TASK", *per_task);
    environment_.set("CPUS_ON_NODE", cpus);
    environment_.set("JOB_CPUS_PER_NODE", cpus);
    const bool states_tasks =
        options_.has("ntasks") || options_.has("ntasks-per-node") || tasks > 1;
    environment_.set("TASKS_PER_NODE", states_tasks ? tasks : cpus / per_task.value_or(1));
    if (size.gpus_milli > 0) environment_.set("GPUS_ON_NODE", size.gpus_milli / whole);

    const auto [flag, value] = memory_option();
    if (flag.empty()) return;
    const auto each = parse_slurm_size("--" + flag, value);
    const auto mib_each = (each + bytes_in_a_mib - 1) / bytes_in_a_mib;
    if (each == 0) {
      environment_.set("MEM_PER_NODE", size.mem_bytes / bytes_in_a_mib);
    } else if (flag == "mem") {
      environment_.set("MEM_PER_NODE", mib_each);
    } else {
      environment_.set(flag == "mem-per-cpu" ? "MEM_PER_CPU" : "MEM_PER_GPU", mib_each);
    }
  }

  const Options& options_;
  const BatchContext& context_;
  BatchEnvironment& environment_;
};

}  // namespace

void set_batch_size(const Options& options, const BatchContext& context, Request& request,
                    BatchEnvironment& environment) {
  BatchSizer{options, context, environment}.set_size(request);
}

}  // namespace rota::config
