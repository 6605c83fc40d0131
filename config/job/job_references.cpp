#include "config/job/job_references.hpp"

#include <fmt/core.h>

#include "config/spelling.hpp"
#include "config/units.hpp"
#include "core/model/dependency_check.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"

namespace rota::config {
namespace {

constexpr std::string_view id_prefix = "job:";

bool looks_like_an_id(std::string_view text) {
  return text.find_first_not_of("0123456789_") == std::string_view::npos;
}

}  // namespace

void JobReferences::add_line(const std::optional<std::string>& ref, Shared<JobOptions> options,
                             bool is_a_job) {
  if (is_a_job) ++jobs_;
  lines_.push_back({.options = std::move(options), .job_number = is_a_job ? jobs_ : 0});
  if (!ref) return;
  const auto name = trimmed(*ref);
  if (looks_like_an_id(name) || name.starts_with(id_prefix) ||
      name.find(',') != std::string_view::npos) {
    throw InputError(fmt::format(
        R"("ref" cannot be {}, which would read as an id or a list: give a name such as "prep")",
        in_quotes(name)));
  }
  if (!positions_.emplace(name, lines_.size()).second)
    throw InputError(fmt::format(R"(an earlier line has the "ref" {} too)", in_quotes(name)));
}

void JobReferences::resolve(After kind, std::string_view text, JobOptions& job) const {
  text = trimmed(text);
  if (text.starts_with(id_prefix)) {
    if (use_ == JobFileUse::replay) {
      throw InputError(fmt::format(
          R"({} is a job of an instance, which a replay lacks: name a line by its "ref")",
          in_quotes(text)));
    }
    job.dependencies.push_back({.kind = kind, .on = parse_job_ref(text.substr(id_prefix.size()))});
  } else if (looks_like_an_id(text)) {
    resolve_number(kind, text, job);
  } else if (const auto named = positions_.find(text); named != positions_.end()) {
    depend_on(named->second, {.kind = kind}, text, job);
  } else {
    // The text may name one task of a sweep, such as `prep_7`.
    const auto cut = std::min(text.rfind('_'), text.size());
    const auto sweep = positions_.find(text.substr(0, cut));
    if (sweep == positions_.end() || !looks_like_an_id(text.substr(cut))) {
      std::vector<std::string> known;
      known.reserve(positions_.size());
      for (const auto& entry : positions_) known.push_back(entry.first);
      const auto near = closest(text, known);
      throw InputError(fmt::format(R"(no earlier line has the "ref" {}: {})", in_quotes(text),
                                   near ? "did you mean " + in_quotes(*near) + "?"
                                        : "a job must stand after those that it waits for"));
    }
    const auto task = parse_job_ref(fmt::format("0{}", text.substr(cut)));
    depend_on(sweep->second, {.kind = kind, .on = task}, text, job);
  }
}

void JobReferences::resolve_number(After kind, std::string_view text, JobOptions& job) const {
  const auto ref = parse_job_ref(text);
  const auto number = raw(ref.job);
  const bool is_a_position = number >= 1 && number <= lines_.size();
  if (use_ == JobFileUse::live && is_a_position) {
    throw InputError(fmt::format(
        R"({0} is ambiguous: for the instance's job write "job:{0}", and for job {1} of this file )"
        R"(give its line a name, such as "ref": "prep", and write "prep")",
        text, number));
  }
  if (use_ == JobFileUse::live) {
    job.dependencies.push_back({.kind = kind, .on = ref});
  } else if (is_a_position) {
    depend_on(number, {.kind = kind, .on = ref}, text, job);
  } else {
    throw InputError(fmt::format(
        "cannot wait for job {}: in a replay a number is a position in this file, of a job that "
        "stands before this one",
        number));
  }
}

void JobReferences::depend_on(std::size_t position, Dependency dependency, std::string_view text,
                              JobOptions& job) const {
  const auto& line = lines_[position - 1];
  if (line.job_number == 0) {
    if (dependency.kind == After::fail || dependency.on.index)
      throw InputError(fmt::format("cannot wait for {}: that sweep has no items", in_quotes(text)));
    // A sweep over no items completes as soon as it could start, so the job inherits its
    // dependencies.
    for (auto inherited : line.options->dependencies) {
      if (inherited.kind == After::each) inherited.kind = After::ok;
      job.dependencies.push_back(inherited);
    }
    return;
  }
  dependency.on.job = JobId{line.job_number};
  dependency.is_local = true;
  if (const auto problem = check_dependency(job, dependency, line.options->indices);
      !problem.empty()) {
    throw InputError(fmt::format("cannot wait for {}, which is job {} of this file: {}",
                                 in_quotes(text), line.job_number, problem));
  }
  job.dependencies.push_back(dependency);
}

}  // namespace rota::config
