#include "config/job/snakemake_job.hpp"

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "config/slurm/values.hpp"
#include "config/strings.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"

namespace rota::config {
namespace {

/// Finds and parses the line in which a job script describes its rule.
nlohmann::json properties_of(const std::string& name, std::string_view script) {
  constexpr std::string_view mark = "# properties = ";
  for (const auto line : split(script, '\n')) {
    if (!line.starts_with(mark)) continue;
    // Python may write these three words among a rule's parameters, and JSON has no such numbers.
    std::string text{line.substr(mark.size())};
    for (const std::string_view word : {"-Infinity", "Infinity", "NaN"}) {
      for (auto place = text.find(word); place != std::string::npos;
           place = text.find(word, place + 1)) {
        const auto before = text.substr(place - std::min<std::size_t>(place, 2), 2);
        if (before == ": " || before == ", " || before.ends_with('['))
          text.replace(place, word.size(), "null");
      }
    }
    auto properties = nlohmann::json::parse(text, nullptr, false);
    if (properties.is_object()) return properties;
  }
  throw InputError(name +
                   " is no job script of Snakemake's: it has no line `# properties = {...}`");
}

/// Returns the value of the first of `names` that the rule sets. It skips 0 and values that are not
/// known yet, and returns an empty text if none is left.
std::string first_set(const nlohmann::json& values, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    const auto value = values.is_object() ? values.value(name, nlohmann::json{}) : nlohmann::json{};
    if (value.is_number() && value > 0)
      return fmt::format("{:.0f}", std::ceil(value.get<double>()));
    if (value.is_string() && value != "<TBD>" && !value.get<std::string>().empty()) return value;
  }
  return {};
}

bool is_bare_number(const std::string& text) {
  return text.find_first_not_of("0123456789") == std::string::npos;
}

}  // namespace

Options options_of_snakemake_job(const std::string& name, std::string_view script) {
  const auto properties = properties_of(name, script);
  const auto resources = properties.value("resources", nlohmann::json::object());
  Options options;
  const auto add = [&](const char* option, const std::string& value, const char* unit = "") {
    if (!value.empty()) options.add(option, is_bare_number(value) ? value + unit : value);
  };
  add("name", first_set(properties, {"rule", "groupid"}));
  add("cpus", first_set(properties, {"threads"}));
  const auto gpus = first_set(resources, {"gpu", "gpus", "nvidia_gpu"});
  add("gpus", gpus.substr(gpus.rfind(':') + 1));  // A type, as in `a100:2`, is dropped.
  add("mem", first_set(resources, {"mem_gb"}), "G");
  add("mem", first_set(resources, {"mem", "mem_mb", "mem_mib"}), "M");
  add("disk", first_set(resources, {"disk", "disk_mb", "disk_mib"}), "M");
  const auto time = first_set(resources, {"runtime", "time_min", "time", "walltime"});
  add("time",
      time.find_first_of(":-") == std::string::npos
          ? time
          : duration_text(parse_slurm_time("the run time", time)),
      "m");
  return options;
}

}  // namespace rota::config
