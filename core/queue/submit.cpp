// A submission is checked as a whole, then accepted as a whole.
#include <fmt/core.h>

#include <algorithm>

#include "core/model/text.hpp"
#include "core/queue/queue.hpp"
#include "core/queue/targets.hpp"

namespace rota::queue {
namespace {

/// Enough to catch a repeat that overtakes the journal's record of the first.
constexpr std::size_t remembered_tokens = 256;
constexpr std::size_t most_submission_warnings = 5;

bool is_well_formed(const Program& program) {
  if (!program.options || !program.environment) return false;
  const auto& options = *program.options;
  return options.request.is_sound() && options.indices.is_valid() && options.delay >= Duration{} &&
         options.delay <= longest_length &&
         (options.ranks == 0 || options.ranks >= options.request.nodes) &&
         (!program.table ||
          program.table->cells.size() == program.table->width() * options.indices.tasks());
}

/// Calls `visit` for each job whose options are not those of the job before.
template <class Visitor>
void for_each_distinct(const Submit& request, Visitor visit) {
  const JobOptions* last = nullptr;
  for (const auto& job : request.jobs) {
    if (std::exchange(last, job.program.options.get()) != job.program.options.get()) visit(*last);
  }
}

bool has_only_earlier_references(const Submit& request) {
  for (std::size_t earlier = 0; earlier < request.jobs.size(); ++earlier) {
    for (const auto& [kind, on, is_local] : request.jobs[earlier].program.options->dependencies) {
      if (is_local && (raw(on.job) == 0 || raw(on.job) > earlier)) return false;
    }
  }
  return true;
}

/// Replaces the positions within a submission by the ids that its jobs get.
void resolve_references(Submit& request, JobId first) {
  Shared<JobOptions> given;
  Shared<JobOptions> resolved;
  for (auto& job : request.jobs) {
    auto& options = job.program.options;
    if (options != given) {
      if (std::ranges::none_of(options->dependencies, &Dependency::is_local)) continue;
      auto changed = *options;
      for (auto& [kind, on, is_local] : changed.dependencies) {
        if (std::exchange(is_local, false)) on.job = JobId{raw(first) + raw(on.job) - 1};
      }
      given = options;
      resolved = share(std::move(changed));
    }
    options = resolved;
  }
}

}  // namespace

void Queue::on_submit(const Caller& caller, Submit& request, Outbox& out) {
  if (!std::ranges::all_of(request.jobs, is_well_formed, &NewJob::program) ||
      !has_only_earlier_references(request)) {
    out.reply(caller, Failure{"the submission is malformed", true});
    return;
  }
  std::vector<JobId> prerequisites;
  for_each_distinct(request, [&](const JobOptions& options) {
    for (const auto& dependency : options.dependencies) {
      if (!dependency.is_local) prerequisites.push_back(dependency.on.job);
    }
  });
  if (const auto unknown = find_unknown(prerequisites)) {
    out.reply(caller,
              Failure{"cannot wait for a job that is unknown: " + no_such_job(*unknown), true});
  } else if (request.repeat || !in_memory(prerequisites)) {
    look_up({caller, std::move(request), std::move(prerequisites)}, out);
  } else {
    submit(caller, request, std::nullopt, out);
  }
}

void Queue::submit(const Caller& caller, Submit& request, std::optional<JobId> made_before,
                   Outbox& out) {
  for (const auto& [token, first] : recent_tokens_) {
    if (token == request.token) made_before = first;
  }
  if (made_before) {
    next_.mail.reply(caller, Submitted{*made_before, {}});
    return;
  }
  auto warnings = describe_misfits(request);
  std::string problem;
  for_each_distinct(request, [&](const JobOptions& options) {
    // A portion that does not fit is taken, and given back.
    if (problem.empty() && !options.origin) problem = check_nesting(options);
  });
  if (site_.slice) warnings.clear();  // It fits the child's workers, even if they have yet to join.
  if (problem.empty())
    problem = request.must_fit && !warnings.empty() ? warnings[0] : check_dependencies(request);
  if (!problem.empty()) {
    out.reply(caller, Failure{std::move(problem), true});
    return;
  }
  for (auto& warning : warnings) warning += "; it waits for a worker to join";
  if (stopping_)
    warnings.emplace_back("the instance is stopping, so this waits for the next start");

  if (emulated_workers_ > 0 && emulated_workers_ < workers_.size()) {
    warnings.emplace_back(
        "some workers are emulated, and will report tasks completed without running them");
  }
  for_each_distinct(request, [&](const JobOptions& options) {
    if (options.spread && warnings.size() < most_submission_warnings &&
        !has_takers(options.request))
      warnings.push_back("there is no child that can hold a task of " +
                         request_text(options.request) +
                         ", so --spread uses this instance's own workers until there is");
  });
  if (!settings_.fault.empty()) warnings.push_back(settings_.fault);

  const auto first = next_job_;
  resolve_references(request, first);
  if (!next_.first_submitted) next_.first_submitted = first;
  next_job_ = JobId{raw(first) + request.jobs.size()};
  last_submitted_ = std::max(last_submitted_, now_);
  if (!request.token.empty()) recent_tokens_.emplace_back(request.token, first);
  if (recent_tokens_.size() > remembered_tokens) recent_tokens_.pop_front();
  std::vector<Job*> dependants;
  for (auto id = raw(first); const auto& submitted : request.jobs) {
    auto& job = jobs_.add(JobId{id++}, last_submitted_, submitted);
    if (!job.options().dependencies.empty()) dependants.push_back(&job);
    if (!job.options().hold) next_.settling.emplace_hint(next_.settling.end(), job.id, job.idle);
  }
  jobs_.record(record::Submission{request.token, caller.client, first, last_submitted_,
                                  std::move(request.jobs)});
  for (auto* job : dependants) {
    const auto review = review_dependencies(jobs_, *job);
    if (!review.broken.empty() && warnings.size() < most_submission_warnings) {
      warnings.push_back(
          fmt::format("job {} is cancelled at once{}: a dependency can no longer hold",
                      raw(job->id), review.broken == job->idle ? "" : ", in part"));
    }
    apply(*job, review);
    dependency_reporter_.on_blocked(jobs_, *job);
  }
  next_.mail.reply(caller, Submitted{first, std::move(warnings)});
}

std::string Queue::check_dependencies(const Submit& request) {
  std::string problem;
  for_each_distinct(request, [&](const JobOptions& options) {
    for (const auto& dependency : options.dependencies) {
      if (!problem.empty()) return;
      if (dependency.is_local) {
        const auto& earlier = request.jobs[raw(dependency.on.job) - 1];
        problem = check_dependency(options, dependency, earlier.program.options->indices);
      } else if (const auto* prerequisite = jobs_.find(dependency.on.job)) {
        problem = check_dependency(options, dependency, prerequisite->options().indices);
      } else {
        problem = no_such_job(dependency.on.job);
      }
    }
  });
  return problem;
}

std::vector<std::string> Queue::describe_misfits(const Submit& request) const {
  std::vector<std::string> misfits;
  std::set<std::tuple<Resources, std::uint32_t, SharedRules>> seen;
  for_each_distinct(request, [&](const JobOptions& options) {
    if (misfits.size() == most_submission_warnings ||
        !seen.emplace(options.request.each, options.request.nodes, options.request.rules).second)
      return;
    if (auto misfit = describe_misfit(options.request); !misfit.empty())
      misfits.push_back(std::move(misfit));
  });
  return misfits;
}

std::string Queue::describe_misfit(const Request& request) const {
  const auto overcommit = settings_.mem_overcommit_milli();
  std::uint32_t fitting = 0;
  const WorkerInfo* largest = nullptr;
  std::string objection;
  for (const auto& [id, worker] : workers_) {
    if (worker.drained) continue;
    if (request.suits(worker.capacity.overcommitted(overcommit))) {
      if (!request.rules->admits(worker.labels, worker.taints)) {
        if (objection.empty() || request.rules->unmet(worker.labels) == nullptr)
          objection = request.rules->objection(worker.labels, worker.taints);
      } else if (++fitting == request.nodes) {
        return {};
      }
    }
    if (largest == nullptr || worker.capacity > largest->capacity) largest = &worker;
  }
  const auto need = resources_text(request.least_worker());
  if (!objection.empty()) {
    return fmt::format("a job needs {}, and {} keeps it off {} workers that could hold that",
                       request_text(request), printable(objection),
                       fitting > 0 ? "too many of the" : "the");
  }
  if (fitting > 0) {
    return fmt::format("a job needs {} workers with {} each, but only {} can hold that",
                       request.nodes, need, counted(fitting, "worker"));
  }
  return fmt::format("no worker can hold a job that needs {} ({})", need,
                     largest != nullptr ? "the largest has " + resources_text(largest->capacity)
                                        : "none is taking work");
}

}  // namespace rota::queue
