#include "config/job/job_files.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "config/csv.hpp"
#include "config/spelling.hpp"
#include "config/units.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"

namespace rota::config {
namespace {

// The order of the keys of `"param"` decides which parameter varies fastest.
using Json = nlohmann::ordered_json;

/// Calls `read` with each line that is neither blank nor a comment, and adds the place to its
/// errors.
template <class Reader>
void for_each_line(Source& source, Reader read) {
  Lines lines{source.as_text()};
  while (const auto line = lines.next()) {
    if (line->starts_with('#')) continue;
    try {
      read(*line);
    } catch (const InputError& error) {
      lines.fail(error.what());
    }
  }
}

/// Parses one line as a JSON object. It refuses a repeated key, which the parser would overwrite.
Json parse_object(std::string_view line) {
  std::set<std::string> keys;
  const auto refuse_repeats = [&](int depth, Json::parse_event_t event, const Json& value) {
    if (depth > 3) throw InputError("lists and objects are nested too deeply");
    if (depth == 1 && event == Json::parse_event_t::key &&
        !keys.insert(lower_case(trimmed(value.get<std::string>()))).second) {
      throw InputError("the key " + in_quotes(value.get<std::string>()) + " stands twice");
    }
    return true;
  };
  const char* example = R"(each line is one object, such as {"command": ["echo", "hi"]})";
  try {
    auto object = Json::parse(line, refuse_repeats);
    if (!object.is_object()) throw InputError(fmt::format("not an object: {}", example));
    return object;
  } catch (const Json::parse_error& error) {
    throw InputError(fmt::format("not valid JSON at column {}: {}", error.byte, example));
  } catch (const Json::out_of_range&) {
    throw InputError("a number is too large");
  }
}

std::string text_of(const std::string& key, const Json& value) {
  if (value.is_number()) return value.dump();
  if (!value.is_string()) {
    throw InputError(fmt::format("\"{}\" takes text or a number, not {}", key, value.type_name()));
  }
  auto text = value.get<std::string>();
  if (text.find('\0') != std::string::npos)
    throw InputError(fmt::format("\"{}\" holds a NUL", key));
  return text;
}

/// Returns a list of a parameter's values as `--param` takes it.
std::string grid_values_of(const Json& list) {
  std::vector<std::string> cells;
  for (const auto& value : list) cells.push_back(quoted_cell(text_of("param", value)));
  return join(cells, ",");
}

const OptionSpec& spec_of(const std::string& key) {
  const auto& specs = job_option_specs();
  const auto found = std::ranges::find_if(specs, [&](const auto& spec) {
    return spec.name == key || (spec.letter != 0 && key == std::string{spec.letter});
  });
  if (found != specs.end()) return *found;
  std::vector<std::string> known{"command", "ref", "submit", "runtime"};
  for (const auto& spec : specs) known.push_back(spec.name);
  throw InputError(unknown_name("key", key, known));
}

/// Adds one key of a line to the options. A repeatable option may have a list or an object as its
/// value.
void add_option(const std::string& key, const Json& value, Options& options) {
  const auto& spec = spec_of(key);
  if (spec.is_flag()) {
    if (!value.is_boolean()) throw InputError(fmt::format("\"{}\" takes true or false", key));
    if (value.get<bool>()) {
      options.add(spec.name, "");
    } else {
      options.remove(spec.name);
    }
  } else if (spec.repeatable && value.is_structured()) {
    for (const auto& item : value.items()) {
      const bool is_grid = spec.name == "param" && value.is_object() && item.value().is_array();
      options.add(spec.name,
                  (value.is_object() ? item.key() + "=" : "") +
                      (is_grid ? grid_values_of(item.value()) : text_of(key, item.value())));
    }
  } else {
    options.add(spec.name, text_of(key, value));
  }
}

std::vector<std::string> command_of(const Json& value) {
  if (!value.is_array()) {
    throw InputError(
        R"("command" must be a list, such as ["gzip", "a.txt"] or ["sh", "-c", "..."])");
  }
  std::vector<std::string> command;
  for (const auto& word : value) command.push_back(text_of("command", word));
  return command;
}

/// Returns each entry in the lists of a line's `after-` keys.
std::vector<std::pair<After, std::string>> dependencies_in(const Options& own) {
  static constexpr std::array kinds{
      std::pair{"after-ok", After::ok}, std::pair{"after-any", After::any},
      std::pair{"after-fail", After::fail}, std::pair{"after-each", After::each}};
  std::vector<std::pair<After, std::string>> dependencies;
  for (const auto& [name, kind] : kinds) {
    for (const auto& list : own.all(name)) {
      for (const auto entry : split(list, ',')) dependencies.emplace_back(kind, entry);
    }
  }
  return dependencies;
}

}  // namespace

void for_each_job_line(Source source, JobFileUse use, const Options& defaults,
                       const Submitter& submitter, Warnings& warnings,
                       const std::function<void(JobLine&)>& visit) {
  // Lines with equal options share one template, and so one copy of the options.
  std::map<std::vector<Options::Entry>, JobTemplate> templates;
  JobReferences references{use};
  Shared<JobOptions> last_options;
  for_each_line(source, [&](std::string_view text) {
    JobLine line;
    auto options = defaults;
    Options dependency_options;
    std::optional<std::string> ref;
    std::vector<std::string> command;
    const auto object = parse_object(text);
    for (const auto& [typed, value] : object.items()) {
      const auto key = typed.size() > 1 ? lower_case(trimmed(typed)) : typed;
      if (value.is_null()) continue;
      if (key == "command") {
        command = command_of(value);
        line.has_command = true;
      } else if (key == "submit") {
        line.submit = parse_duration(R"("submit")", text_of(key, value));
      } else if (key == "runtime") {
        line.runtime = parse_duration(R"("runtime")", text_of(key, value));
      } else if (key == "at" && use != JobFileUse::replay) {
        throw InputError(fmt::format(
            R"("{}" is only for `rota sim`: to submit to a child, write `rota --at PATH submit`)",
            key));
      } else if (key == "at") {
        line.at = text_of(key, value);
      } else if (key == "ref") {
        ref = text_of(key, value);
      } else {
        add_option(key, value, key.starts_with("after-") ? dependency_options : options);
      }
    }
    if (!line.has_command)
      command = {"sleep", fmt::format("{}", in_seconds(line.runtime.value_or(Duration{})))};
    auto name = options.get("name").value_or("");
    options.remove("name");
    auto known = templates.find(options.entries());
    if (known == templates.end()) {
      known = templates.emplace(options.entries(), make_template(options, submitter)).first;
    }
    known->second.name = std::move(name);
    if (!known->second.is_empty()) line.job = make_job(known->second, command, warnings);
    auto job_options = line.job ? line.job->program.options : known->second.options;
    if (const auto dependencies = dependencies_in(dependency_options); !dependencies.empty()) {
      auto changed = *job_options;
      for (const auto& [kind, entry] : dependencies) references.resolve(kind, entry, changed);
      if (!last_options || *last_options != changed) last_options = share(std::move(changed));
      job_options = last_options;
    }
    if (line.job) line.job->program.options = job_options;
    references.add_line(ref, std::move(job_options), line.job.has_value());
    visit(line);
  });
}

std::vector<NewJob> read_job_file(Source source, const Options& defaults,
                                  const Submitter& submitter, Warnings& warnings) {
  std::vector<NewJob> jobs;
  // Jobs that shared their options go on sharing them if their times are equal too.
  std::map<std::tuple<const JobOptions*, Duration, Duration>, Shared<JobOptions>> timed;
  for_each_job_line(
      std::move(source), JobFileUse::live, defaults, submitter, warnings, [&](JobLine& line) {
        if (!line.has_command && !line.runtime)
          throw InputError(
              R"(no "command": add one, such as "command": ["echo", "hi"], or a "runtime" to wait for)");
        if (!line.job) return;
        auto& options = jobs.emplace_back(std::move(*line.job)).program.options;
        if (!line.submit && !line.runtime) return;
        auto changed = *options;
        changed.delay = line.submit.value_or(Duration{});
        changed.process.runtime = line.runtime.value_or(Duration{});
        auto& known = timed[{options.get(), changed.delay, changed.process.runtime}];
        if (!known) known = share(std::move(changed));
        options = known;
      });
  return jobs;
}

std::vector<NewJob> read_command_file(Source source, JobTemplate common, Warnings& warnings) {
  constexpr std::size_t longest_name = 100;
  std::vector<NewJob> jobs;
  const bool is_named = !common.name.empty();
  for_each_line(source, [&](std::string_view line) {
    const auto program = line.substr(0, line.find_first_of(" \t"));
    if (!is_named) common.name = program.substr(program.rfind('/') + 1, longest_name);
    if (!common.is_empty())
      jobs.push_back(make_job(common, {"/bin/sh", "-c", std::string{line}}, warnings));
  });
  return jobs;
}

}  // namespace rota::config
