#include "config/slurm/batch_job.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>

#include "config/slurm/ids.hpp"
#include "config/slurm/nodes.hpp"
#include "config/slurm/values.hpp"
#include "config/spelling.hpp"
#include "config/units.hpp"
#include "core/model/errors.hpp"

namespace rota::config {
namespace {

using namespace std::chrono_literals;

constexpr std::int64_t bytes_in_a_mib = std::int64_t{1} << 20U;
/// Slurm's `KillWait`.
constexpr Duration slurm_grace = 30s;

bool is_for_a_login_shell(std::string_view script) {
  const auto words = split(script.substr(0, script.find('\n')), ' ');
  return std::ranges::any_of(words, [](std::string_view word) {
    return word == "--login" || (word.starts_with('-') && !word.starts_with("--") &&
                                 word.find('l') != std::string_view::npos);
  });
}

class BatchJobMaker {
 public:
  BatchJobMaker(const Options& options, const BatchContext& context)
      : options_(options), context_(context) {}

  NewJob make(BatchScript script) {
    // A script that submits itself again gives its `$0`.
    const auto file_name = script.name.starts_with("/proc/")
                               ? "slurm_script"
                               : std::filesystem::path{script.name}.filename();
    name_ = options_.get("job-name").value_or(file_name);
    job_.submit_folder = context_.submitter.cwd;
    job_.umask = context_.submitter.umask;
    job_.limits = context_.submitter.limits;
    job_.cwd = options_.get("chdir").value_or("");
    job_.hold = options_.has("hold");
    job_.requeue = last_of({"requeue", "no-requeue"}).first != "no-requeue";
    if (is_for_a_login_shell(script.text)) keep_stand_ins();
    job_.script = share(std::move(script.text));
    if (const auto begin = options_.get("begin")) job_.delay = delay_until(*begin, context_.now);
    if (options_.has("nodelist") || options_.has("exclude"))
      job_.request.rules = rules_for_nodes(options_, context_.workers());
    set_size();
    set_priority();
    set_array();
    set_output();
    set_dependencies();
    script.arguments.insert(script.arguments.begin(), script.name);
    auto environment = share(variables());
    return {name_,
            {join_words(script.arguments), share(std::move(job_)), std::move(environment), {}}};
  }

 private:
  /// Its name is empty if there is none.
  Options::Entry last_of(std::initializer_list<std::string_view> names) const {
    const auto& entries = options_.entries();
    const auto found = std::find_if(entries.rbegin(), entries.rend(), [&](const auto& entry) {
      return std::ranges::count(names, entry.first) > 0;
    });
    return found == entries.rend() ? Options::Entry{} : *found;
  }
  std::optional<std::int64_t> count(const std::string& name) const {
    const auto value = options_.get(name);
    return value ? std::optional{parse_integer("--" + name, *value, 1, 100'000)} : std::nullopt;
  }
  std::int64_t gpus_by(const std::string& name) const {
    return parse_gpu_count("--" + name, options_.get(name).value_or("0"));
  }
  template <class Value>
  void set(std::string_view name, const Value& value) {
    variables_.append(fmt::format("SLURM_{}={}", name, value)).push_back('\0');
  }

  /// The profile may reset the PATH, but leaves the functions that bash finds in its environment.
  void keep_stand_ins() {
    for (const auto& program : context_.stand_ins) {
      variables_
          .append(fmt::format(R"(BASH_FUNC_{0}%%=() {{ "$ROTA_SLURM_PATH"/{0} "$@"; }})",
                              program.filename().string()))
          .push_back('\0');
    }
    if (!context_.stand_ins.empty())
      variables_.append("ROTA_SLURM_PATH=" + context_.stand_ins[0].parent_path().string())
          .push_back('\0');
  }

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
    if (per_node) set("NTASKS_PER_NODE", *per_node);
    for (const char* name : {"NTASKS", "NPROCS"}) {
      if (tasks) set(name, *tasks);
    }
    return tasks.value_or(1);
  }

  /// What the options state, without what `--exclusive` and `--mem=0` add.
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

  Options::Entry memory_option() const { return last_of({"mem", "mem-per-cpu", "mem-per-gpu"}); }

  /// For a job with those CPUs and GPUs.
  std::int64_t stated_memory(const Resources& size) const {
    const auto [flag, value] = memory_option();
    if (flag.empty()) return 0;
    const auto each = parse_slurm_size("--" + flag, value);
    const auto times =
        flag == "mem" ? 1 : (flag == "mem-per-cpu" ? size.cpus_milli : size.gpus_milli) / whole;
    if (times == 0) refuse_value(flag, value, "needs GPUs");
    if (each > INT64_MAX / times) refuse_value(flag, value, "is too much");
    return each * times;
  }

  void set_size() {
    auto& request = job_.request;
    auto& size = request.each;
    const auto tasks = count_tasks();
    size = stated_size(tasks);
    request.limit = parse_slurm_time("--time", options_.get("time").value_or("0"));
    request.grace = slurm_grace;
    if (!request.is_sound()) throw InputError("the job asks for more than any machine has");
    const bool takes_all_memory = !memory_option().first.empty() && size.mem_bytes == 0;
    // The instance has one user, so `--exclusive=user` holds already.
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
    describe_size(tasks);
  }

  void describe_size(std::int64_t tasks) {
    const auto& size = job_.request.each;
    const auto cpus = size.cpus_milli / whole;
    const auto per_task = count("cpus-per-task");
    if (per_task) set("CPUS_PER_TASK", *per_task);
    for (const char* name : {"CPUS_ON_NODE", "JOB_CPUS_PER_NODE"}) set(name, cpus);
    set("TASKS_PER_NODE", options_.has("ntasks") || options_.has("ntasks-per-node") || tasks > 1
                              ? tasks
                              : cpus / per_task.value_or(1));
    if (size.gpus_milli > 0) set("GPUS_ON_NODE", size.gpus_milli / whole);
    const auto [flag, value] = memory_option();
    if (flag.empty()) return;
    const auto each = parse_slurm_size("--" + flag, value);
    if (each == 0) return set("MEM_PER_NODE", size.mem_bytes / bytes_in_a_mib);
    set(flag == "mem"           ? "MEM_PER_NODE"
        : flag == "mem-per-cpu" ? "MEM_PER_CPU"
                                : "MEM_PER_GPU",
        (each + bytes_in_a_mib - 1) / bytes_in_a_mib);
  }

  void set_priority() {
    const auto [flag, value] = last_of({"nice", "priority"});
    if (flag == "priority") job_.priority = parse_priority("--priority", value);
    if (flag == "nice")
      job_.priority =
          value.empty()
              ? -100
              : -static_cast<std::int32_t>(parse_integer("--nice", value, -INT32_MAX, INT32_MAX));
  }

  void set_array() {
    auto text = options_.get("array");
    if (!text) return;
    std::erase_if(*text, [](char letter) { return letter == '[' || letter == ']'; });
    if (text->ends_with("%0")) text->resize(text->size() - 2);
    auto array = parse_array("--array", *text);
    job_.indices = std::move(array.indices);
    job_.max_running = array.max_running;
    const auto& runs = job_.indices.runs;
    set("ARRAY_TASK_COUNT", job_.indices.tasks());
    set("ARRAY_TASK_MIN", runs.front().first);
    set("ARRAY_TASK_MAX", runs.back().last());
    set("ARRAY_TASK_STEP",
        runs.size() == 1 && text->find(':') != std::string::npos ? runs.front().step : 1);
  }

  void set_output() {
    job_.output = settle_slurm_path(options_.get("output").value_or(""), name_, context_.user);
    if (job_.output.empty())
      job_.output = job_.indices.is_array() ? "slurm-%A_%a.out" : "slurm-%j.out";
    job_.error = settle_slurm_path(options_.get("error").value_or(""), name_, context_.user);
    const bool appends = parse_open_mode(options_.get("open-mode").value_or("truncate"));
    if (options_.has("open-mode")) set("OPEN_MODE", appends ? 'a' : 't');
    job_.slurm = share(SlurmJob{forewarning(), appends});
  }

  /// `[B:]SIGNAL[@SECONDS]`.
  std::optional<Forewarning> forewarning() const {
    const auto text = options_.get("signal");
    if (!text) return std::nullopt;
    const auto colon = text->find(':');
    const auto scope = colon == std::string::npos ? "" : text->substr(0, colon);
    const auto parts = split(std::string_view{*text}.substr(colon + 1), '@');
    if (scope.find_first_not_of("BR") != std::string::npos || parts.size() > 2)
      refuse_value("signal", *text, "is not of the form [B:]SIGNAL[@SECONDS]");
    return Forewarning{
        parse_signal("--signal", parts[0]),
        parts.size() == 1 ? 60s : 1s * parse_integer("--signal", parts[1], 0, UINT16_MAX),
        scope.find('B') != std::string::npos};
  }

  void set_dependencies() {
    static const std::map<std::string_view, After> kinds{{"afterok", After::ok},
                                                         {"afterany", After::any},
                                                         {"afternotok", After::fail},
                                                         {"aftercorr", After::each}};
    const auto text = options_.get("dependency").value_or("");
    if (text.empty()) return;
    set("JOB_DEPENDENCY", text);
    if (text.find('?') != std::string::npos)
      refuse_value("dependency", text, "is not supported: ? (any of) has no counterpart in Rota");
    for (const auto term : split(text, ',')) {
      const auto parts = split(term, ':');
      if (term == "singleton") {
        for (const auto id : context_.unfinished_named(name_))
          job_.dependencies.push_back({After::any, {id, {}}});
      } else if (!term.empty() && std::isdigit(static_cast<unsigned char>(term[0])) != 0) {
        job_.dependencies.push_back({After::any, parse_slurm_id(term)});
      } else if (const auto kind = kinds.find(parts[0]); kind != kinds.end() && parts.size() > 1) {
        for (auto id = parts.begin() + 1; id != parts.end(); ++id)
          job_.dependencies.push_back({kind->second, parse_slurm_id(*id)});
      } else {
        refuse_value("dependency", term,
                     "is not supported: write afterok, afterany, afternotok or aftercorr with :ID, "
                     "or singleton");
      }
    }
  }

  /// By `--export`. A job always has what a login would give it.
  Words exported() const {
    const auto list = options_.get("export").value_or("ALL");
    auto entries = split_export(list);
    const bool takes_all =
        std::erase_if(entries, [](const auto& entry) { return lower_case(entry) == "all"; }) > 0;
    std::map<std::string_view, std::string> chosen;
    for (const auto variable : split_words(*context_.submitter.environment)) {
      const auto name = variable.substr(0, variable.find('='));
      if (takes_all || is_login_variable(name) || std::ranges::count(entries, name) > 0)
        chosen[name] = variable;
    }
    for (const std::string_view entry : entries) {
      if (const auto equals = entry.find('='); equals != std::string_view::npos)
        chosen[entry.substr(0, equals)] = entry;
    }
    chosen.try_emplace("TMPDIR", "TMPDIR=/tmp");
    chosen["ENVIRONMENT"] = "ENVIRONMENT=BATCH";
    // A real Slurm would take this job's id for one of its own. So the stand-ins come first, and a
    // real command that is reached anyway finds no cluster.
    chosen["SLURM_CONF"] = "SLURM_CONF=/dev/null";
    if (!context_.stand_ins.empty()) {
      auto& path = chosen.try_emplace("PATH", "PATH=/usr/bin:/bin").first->second;
      const auto first = context_.stand_ins[0].parent_path().string() + ":";
      if (!path.starts_with("PATH=" + first)) path.insert(path.find('=') + 1, first);
    }
    Words words;
    for (const auto& [name, variable] : chosen) words.append(variable).push_back('\0');
    return words;
  }

  Words variables() {
    set("JOB_NAME", name_);
    set("JOB_USER", context_.user);
    set("JOB_UID", getuid());
    set("JOB_GID", getgid());
    set("SUBMIT_DIR", context_.submitter.cwd);
    set("SUBMIT_HOST", context_.host);
    set("CLUSTER_NAME", "rota");
    set("JOB_PARTITION", split(options_.get("partition").value_or("rota"), ',').front());
    for (const auto& [option, variable] : {std::pair{"account", "JOB_ACCOUNT"},
                                           {"cpus-per-gpu", "CPUS_PER_GPU"},
                                           {"export", "EXPORT_ENV"},
                                           {"gpu-bind", "GPU_BIND"},
                                           {"gpus", "GPUS"},
                                           {"gpus-per-node", "GPUS_PER_NODE"},
                                           {"gpus-per-task", "GPUS_PER_TASK"},
                                           {"qos", "JOB_QOS"}}) {
      if (const auto value = options_.get(option)) set(variable, *value);
    }
    for (const char* name : {"JOB_NUM_NODES", "NNODES"}) set(name, 1);
    for (const char* name : {"PROCID", "LOCALID", "NODEID", "GTIDS"}) set(name, 0);
    return variables_ + exported();
  }

  const Options& options_;
  const BatchContext& context_;
  std::string name_;
  JobOptions job_;
  Words variables_;
};

}  // namespace

NewJob make_batch_job(const Options& options, BatchScript script, const BatchContext& context) {
  return BatchJobMaker{options, context}.make(std::move(script));
}

}  // namespace rota::config
