#include "core/model/staging.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <map>

#include "core/model/text.hpp"

namespace rota::inline model {
namespace {

std::string path_from(const std::string& folder, const std::string& path) {
  return path.empty() || path.starts_with('/') ? path : folder + "/" + path;
}

std::string_view last_part_of(std::string_view path) {
  while (path.ends_with('/')) path.remove_suffix(1);
  return path.substr(path.rfind('/') + 1);
}

std::string plain_name(std::string_view name) {
  auto text = std::filesystem::path{name}.lexically_normal().string();
  if (text.ends_with('/')) text.pop_back();
  return text;
}

/// Returns the text as a pattern, or an empty string if it has no wildcards outside its
/// placeholders.
std::string pattern_in(const std::string& text, const TaskValues& values) {
  constexpr std::string_view wildcards = "*?[";
  if (text.find_first_of(wildcards) == std::string::npos) return {};
  auto pattern = expand_pattern(text, values);
  for (std::size_t place = 0; place < pattern.size(); place += pattern[place] == '\\' ? 2U : 1U) {
    if (wildcards.find(pattern[place]) != std::string_view::npos) return pattern;
  }
  return {};
}

}  // namespace

std::string working_folder(const JobOptions& options, const TaskValues& values) {
  const auto given = options.slurm ? options.process.cwd : expand(options.process.cwd, values);
  return given.empty() ? options.process.submit_folder
                       : path_from(options.process.submit_folder, given);
}

std::vector<TaskFile> inputs_of(const JobOptions& options, const TaskValues& values) {
  const auto folder = working_folder(options, values);
  std::vector<TaskFile> files;
  for (const auto& input : options.staging->inputs) {
    const auto path = expand_path(input.path, values);
    const auto name = expand_path(input.name, values);
    auto& file = files.emplace_back(path_from(folder, path),
                                    input.name.empty() ? std::string{last_part_of(path)} : name);
    if (const auto pattern = pattern_in(input.path, values); !pattern.empty()) {
      file.pattern = path_from(escape_wildcards(folder), pattern);
      file.folder_for_matches = name;
    }
  }
  return files;
}

std::vector<TaskFile> outputs_of(const JobOptions& options, const TaskValues& values) {
  const auto folder = working_folder(options, values);
  std::vector<TaskFile> files;
  for (const auto& output : options.staging->outputs) {
    const auto name = expand_path(output.name, values);
    const auto path = output.path.empty() ? plain_name(name) : expand_path(output.path, values);
    auto& file = files.emplace_back(path_from(folder, path), name, pattern_in(output.name, values));
    if (file.pattern.empty()) continue;
    file.keeps_subfolders = output.path.empty();
    file.folder_for_matches = output.path.empty() ? folder : file.path;
  }
  return files;
}

std::vector<TaskFile> inputs_of(const Program& program, JobId job, Position position) {
  const auto& options = *program.options;
  const auto row = program.table ? std::optional{program.table->row(position)} : std::nullopt;
  return inputs_of(
      options, {{options.origin ? options.origin->job : job, options.indices.index_at(position)},
                row ? &*row : nullptr});
}

bool is_url(std::string_view text) { return text.find("://") != std::string_view::npos; }

std::string url_refusal(std::string_view option, std::string_view url) {
  return fmt::format(
      "{} takes a path, and '{}' has a URL in it: have the task's command make that transfer",
      option, printable(url));
}

std::string_view fault_in_name(std::string_view name) {
  if (name.find('\0') != std::string_view::npos) return "it holds a NUL";
  if (name.starts_with('/')) return "a name in the sandbox cannot begin with /";
  for (const auto& part : std::filesystem::path{name}) {
    if (part == "..") return "a name cannot leave the sandbox by ..";
  }
  const auto plain = plain_name(name);
  return plain.empty() || plain == "." ? "it needs a name of its own in the sandbox" : "";
}

std::string fault_in_inputs(const std::vector<TaskFile>& inputs) {
  std::map<std::string, const std::string*> paths;
  for (const auto& input : inputs) {
    const auto& path = input.path;
    if (is_url(path)) return url_refusal("--stage-in", path);
    // The names of a pattern's matches are not known yet, so any name stands in for them.
    const auto name = input.pattern.empty()
                          ? input.name
                          : (std::filesystem::path{input.folder_for_matches} / "*").string();
    if (const auto fault = fault_in_name(name); !fault.empty()) {
      return fmt::format("the input {} cannot be named {}: {} (write --stage-in PATH:NAME)",
                         in_quotes(path), in_quotes(name), fault);
    }
    if (!input.pattern.empty()) continue;
    const auto [known, is_new] = paths.try_emplace(plain_name(name), &path);
    if (!is_new && *known->second != path) {
      return fmt::format("the inputs {} and {} would both be named {} (write --stage-in PATH:NAME)",
                         in_quotes(*known->second), in_quotes(path), in_quotes(name));
    }
  }
  return {};
}

InputKey key_of_input(std::string_view path) { return stable_hash(plain_name(path)); }

}  // namespace rota::inline model
