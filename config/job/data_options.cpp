#include "config/job/data_options.hpp"

#include <fmt/core.h>

#include "config/spelling.hpp"
#include "core/model/errors.hpp"
#include "core/model/staging.hpp"
#include "core/model/text.hpp"

namespace rota::config {
namespace {

constexpr std::size_t most_staged_paths = 100'000;
constexpr std::size_t longest_category = 1000;

/// Returns the offsets of the colons in the text, except for the colon of each `{col:NAME}`.
std::vector<std::size_t> colons_in(std::string_view text) {
  std::vector<std::size_t> places;
  for (std::size_t place = 0; place < text.size(); ++place) {
    if (text[place] == ':') places.push_back(place);
    if (text.substr(place).starts_with("{col:"))
      place = std::min(text.find('}', place), text.size());
  }
  return places;
}

/// Reads `PATH[:NAME]`, or `NAME[:PATH]` unless `name_is_last`. It splits at the colon beside the
/// name, so a path may have other colons.
StagedFile parse_staged(const std::string& flag, const std::string& value, bool name_is_last) {
  if (is_url(value)) throw InputError(url_refusal(flag, value));
  const auto colons = colons_in(value);
  auto first = value;
  std::string second;
  if (!colons.empty()) {
    const auto colon = name_is_last ? colons.back() : colons.front();
    first = value.substr(0, colon);
    second = value.substr(colon + 1);
  }
  if (first.empty() || (!colons.empty() && second.empty())) {
    throw InputError(fmt::format("{} {} lacks a path or a name: write {}", flag, in_quotes(value),
                                 name_is_last ? "PATH or PATH:NAME" : "NAME or NAME:PATH"));
  }
  // No shell expands a ~ after a colon, so the output would go to a new folder named ~.
  if (!name_is_last && (second == "~" || second.starts_with("~/")))
    throw InputError(fmt::format("{} {}: write $HOME in place of ~", flag, in_quotes(value)));
  // A path such as `user@host:/path`, as scp takes it, is not local either.
  const auto& path = name_is_last ? first : second;
  const auto start = path.substr(0, path.find('/'));
  if (start.find('@') < start.find(':') && start.find(':') != std::string::npos)
    throw InputError(url_refusal(flag, value));
  return {.path = path, .name = name_is_last ? second : first};
}

}  // namespace

Shared<Staging> parse_staging(const Options& options) {
  Staging staging;
  for (const auto& value : options.all("stage-in"))
    staging.inputs.push_back(parse_staged("--stage-in", value, true));
  for (const auto& value : options.all("stage-out"))
    staging.outputs.push_back(parse_staged("--stage-out", value, false));
  const auto count = staging.inputs.size() + staging.outputs.size();
  if (count > most_staged_paths)
    throw InputError(
        fmt::format("a job stages at most {} paths: name their folder instead", most_staged_paths));
  return count == 0 ? nullptr : share(std::move(staging));
}

Shared<AutoSize> parse_auto_size(const Options& options) {
  const auto mode = options.get("size");
  const auto category = options.get("category");
  if (!mode && !category) return nullptr;
  if (category && (category->empty() || category->size() > longest_category))
    throw InputError(fmt::format("--category needs a name of 1 to {} bytes", longest_category));
  const auto* const found =
      std::ranges::find(size_mode_names, lower_case(trimmed(mode.value_or("stated"))));
  if (found == size_mode_names.end())
    throw InputError(unknown_name("--size value", mode.value_or(""),
                                  {size_mode_names.begin(), size_mode_names.end()}));
  return share(AutoSize{.mode = static_cast<SizeMode>(found - size_mode_names.begin()),
                        .category = category.value_or("")});
}

void check_staging(const JobTemplate& job) {
  const auto& options = *job.options;
  const auto row = job.table ? std::optional{job.table->row(0)} : std::nullopt;
  const TaskValues first_task{.id = {JobId{1}, options.indices.index_at(0)},
                              .row = row ? &*row : nullptr};
  if (const auto fault = fault_in_inputs(inputs_of(options, first_task)); !fault.empty())
    throw InputError(fault);
  std::set<std::string> paths;
  for (const auto& output : outputs_of(options, first_task)) {
    if (const auto fault = fault_in_name(output.name); !fault.empty())
      throw InputError(fmt::format("--stage-out {}: {} (write NAME:PATH to send it elsewhere)",
                                   in_quotes(output.name), fault));
    if (output.pattern.empty() && !output.path.ends_with('/') && !paths.insert(output.path).second)
      throw InputError(
          fmt::format("two outputs would both go to {}: end it with / to put them in that folder",
                      in_quotes(output.path)));
  }
}

}  // namespace rota::config
