#include "config/slurm/batch_job.hpp"

#include <filesystem>

#include "config/slurm/batch_environment.hpp"
#include "config/slurm/batch_size.hpp"
#include "config/slurm/flags.hpp"
#include "config/slurm/ids.hpp"
#include "config/slurm/nodes.hpp"
#include "config/slurm/values.hpp"
#include "config/strings.hpp"
#include "config/units.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"

namespace rota::config {
namespace {

using namespace std::chrono_literals;

/// Says whether the script's first line starts a login shell, as `#!/bin/bash -l` does.
bool is_for_a_login_shell(std::string_view script) {
  const auto words = split(script.substr(0, script.find('\n')), ' ');
  return std::ranges::any_of(words, [](std::string_view word) {
    return word == "--login" || (word.starts_with('-') && !word.starts_with("--") &&
                                 word.find('l') != std::string_view::npos);
  });
}

/// Applies the options of `sbatch` to a job, one group after another.
class BatchJobMaker {
 public:
  BatchJobMaker(const Options& options, const BatchContext& context)
      : options_(options), context_(context), environment_(options, context) {}

  NewJob make(BatchScript script) {
    // A script that submits itself again gives its `$0`, which is a path below /proc.
    const auto file_name = script.name.starts_with("/proc/")
                               ? "slurm_script"
                               : std::filesystem::path{script.name}.filename();
    name_ = options_.get("job-name").value_or(file_name);
    job_.process.submit_folder = context_.submitter.cwd;
    job_.process.umask = context_.submitter.umask;
    job_.process.limits = context_.submitter.limits;
    job_.process.cwd = options_.get("chdir").value_or("");
    job_.hold = options_.has("hold");
    job_.requeue = last_of(options_, {"requeue", "no-requeue"}).first != "no-requeue";
    if (is_for_a_login_shell(script.text)) environment_.add_stand_in_functions();
    job_.process.script = share(std::move(script.text));
    if (const auto begin = options_.get("begin")) job_.delay = delay_until(*begin, context_.now);
    if (options_.has("nodelist") || options_.has("exclude"))
      job_.request.rules = rules_for_nodes(options_, context_.workers());
    set_batch_size(options_, context_, job_.request, environment_);
    set_priority();
    set_array();
    set_output();
    set_dependencies();
    script.arguments.insert(script.arguments.begin(), script.name);
    auto environment = share(environment_.finish(name_));
    return {.name = name_,
            .program = {.command = join_words(script.arguments),
                        .options = share(std::move(job_)),
                        .environment = std::move(environment)}};
  }

 private:
  void set_priority() {
    constexpr std::int32_t default_nice = 100;
    const auto [flag, value] = last_of(options_, {"nice", "priority"});
    if (flag == "priority") {
      job_.priority = parse_priority("--priority", value);
    } else if (flag == "nice") {
      job_.priority =
          value.empty()
              ? -default_nice
              : -static_cast<std::int32_t>(parse_integer("--nice", value, -INT32_MAX, INT32_MAX));
    }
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
    environment_.set("ARRAY_TASK_COUNT", job_.indices.tasks());
    environment_.set("ARRAY_TASK_MIN", runs.front().first);
    environment_.set("ARRAY_TASK_MAX", runs.back().last());
    environment_.set("ARRAY_TASK_STEP", runs.size() == 1 && text->find(':') != std::string::npos
                                            ? runs.front().step
                                            : 1);
  }

  void set_output() {
    job_.process.output =
        settle_slurm_path(options_.get("output").value_or(""), name_, context_.user);
    if (job_.process.output.empty())
      job_.process.output = job_.indices.is_array() ? "slurm-%A_%a.out" : "slurm-%j.out";
    job_.process.error =
        settle_slurm_path(options_.get("error").value_or(""), name_, context_.user);
    const bool appends = parse_open_mode(options_.get("open-mode").value_or("truncate"));
    if (options_.has("open-mode")) environment_.set("OPEN_MODE", appends ? 'a' : 't');
    job_.slurm = share(SlurmJob{.forewarning = forewarning(), .appends = appends});
  }

  /// Reads `--signal`, whose value is `[B:]SIGNAL[@SECONDS]`.
  std::optional<Forewarning> forewarning() const {
    const auto text = options_.get("signal");
    if (!text) return std::nullopt;
    const auto colon = text->find(':');
    const auto scope = colon == std::string::npos ? "" : text->substr(0, colon);
    const auto parts = split(std::string_view{*text}.substr(colon + 1), '@');
    if (scope.find_first_not_of("BR") != std::string::npos || parts.size() > 2)
      refuse_value("signal", *text, "is not of the form [B:]SIGNAL[@SECONDS]");
    return Forewarning{
        .signal = parse_signal("--signal", parts[0]),
        .lead = parts.size() == 1 ? 60s : 1s * parse_integer("--signal", parts[1], 0, UINT16_MAX),
        .for_script = scope.find('B') != std::string::npos};
  }

  void set_dependencies() {
    static const std::map<std::string_view, After> kinds{{"afterok", After::ok},
                                                         {"afterany", After::any},
                                                         {"afternotok", After::fail},
                                                         {"aftercorr", After::each}};
    const auto text = options_.get("dependency").value_or("");
    if (text.empty()) return;
    environment_.set("JOB_DEPENDENCY", text);
    if (text.find('?') != std::string::npos)
      refuse_value("dependency", text, "is not supported: ? (any of) has no counterpart in Rota");
    for (const auto term : split(text, ',')) {
      const auto parts = split(term, ':');
      if (term == "singleton") {
        for (const auto id : context_.unfinished_named(name_))
          job_.dependencies.push_back({.kind = After::any, .on = {.job = id}});
      } else if (!term.empty() && std::isdigit(static_cast<unsigned char>(term[0])) != 0) {
        job_.dependencies.push_back({.kind = After::any, .on = parse_slurm_id(term)});
      } else if (const auto kind = kinds.find(parts[0]); kind != kinds.end() && parts.size() > 1) {
        for (auto id = parts.begin() + 1; id != parts.end(); ++id)
          job_.dependencies.push_back({.kind = kind->second, .on = parse_slurm_id(*id)});
      } else {
        refuse_value("dependency", term,
                     "is not supported: write afterok, afterany, afternotok or aftercorr with :ID, "
                     "or singleton");
      }
    }
  }

  const Options& options_;
  const BatchContext& context_;
  std::string name_;
  JobOptions job_;
  BatchEnvironment environment_;
};

}  // namespace

NewJob make_batch_job(const Options& options, BatchScript script, const BatchContext& context) {
  return BatchJobMaker{options, context}.make(std::move(script));
}

}  // namespace rota::config
