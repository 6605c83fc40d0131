#include "config/job/scheduler_directives.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <sstream>
#include <unordered_set>

#include "config/strings.hpp"
#include "core/model/errors.hpp"
#include "core/model/placeholders.hpp"
#include "os/command.hpp"
#include "os/fd.hpp"

namespace rota::config {
namespace {

/// Returns the word that names the file which the command really runs. It skips wrappers such as
/// `env` and `nice`, interpreters and their options, and looks inside a shell's `-c`.
std::string script_word(const std::vector<std::string>& command) {
  static const std::set<std::string, std::less<>> shells{"sh",  "bash", "dash", "zsh",
                                                         "ksh", "csh",  "tcsh"};
  static const std::set<std::string, std::less<>> runners{"env",     "nice",   "nohup",   "time",
                                                          "exec",    "source", ".",       "python",
                                                          "python3", "perl",   "Rscript", "julia"};
  bool is_after_shell = false;
  for (auto word = command.begin(); word != command.end(); ++word) {
    const auto name = std::string_view{*word}.substr(word->rfind('/') + 1);
    const bool is_option = word->starts_with('-');
    if (is_after_shell && is_option && !word->starts_with("--") && word->ends_with('c') &&
        word + 1 != command.end()) {
      constexpr std::size_t longest_start = 4096;
      std::istringstream line{
          word[1].substr(0, std::min(word[1].find_first_of(";&|<>\n"), longest_start))};
      std::vector<std::string> inner{std::istream_iterator<std::string>{line}, {}};
      for (auto& one : inner)
        std::erase_if(one, [](char letter) { return letter == '"' || letter == '\''; });
      return script_word(inner);
    }
    is_after_shell = is_after_shell || shells.contains(name);
    const bool is_variable = word->find('=') < word->find('/');
    if (!is_option && !is_variable && !shells.contains(name) && !runners.contains(name))
      return *word;
  }
  return "";
}

/// Returns the first scheduler directive above the file's first command, if the file is a script
/// that has one.
std::optional<std::string> first_directive(const Path& file) {
  constexpr std::size_t most_bytes = 65'536;
  std::error_code unreadable;
  if (!is_regular_file(file, unreadable)) return std::nullopt;
  const auto script = os::try_open(file, O_RDONLY);
  std::string start;
  // One block is enough to show that a file is binary, as most programs are.
  constexpr std::size_t block_bytes = 512;
  os::read_some(script.get(), start, block_bytes);
  if (start.find('\0') != std::string::npos) return std::nullopt;
  os::read_some(script.get(), start, most_bytes);
  for (const auto line : split(start, '\n')) {
    const auto text = trimmed(line);
    if (!text.empty() && !text.starts_with('#')) break;
    for (const std::string_view mark : {"#SBATCH", "#PBS", "#BSUB", "#$"}) {
      if (line.starts_with(mark) && trimmed(line.substr(mark.size())).starts_with('-'))
        return std::string{text};
    }
  }
  return std::nullopt;
}

/// Throws if the program that `word` names, in `folder` or on the PATH, has a directive.
void check_program_file(const Path& folder, const std::string& word) {
  // A job file may run one program a million times, so each file is read only once.
  thread_local std::unordered_set<std::string> checked;
  const auto file = folder / word;
  if (word.empty() || checked.contains(file.string())) return;
  auto directive = first_directive(file);
  if (!directive && word.find('/') == std::string::npos) {
    if (const auto program = os::find_program(word)) directive = first_directive(*program);
  }
  if (!directive) {
    checked.insert(file.string());
    return;
  }
  if (directive->starts_with("#$")) {
    throw InputError(
        fmt::format("{} has lines such as {}, which are Grid Engine's: give Rota's own options in "
                    "their place, with --cpus, --gpus or --mem among them",
                    in_quotes(word), in_quotes(*directive)));
  }
  throw InputError(fmt::format(
      "{} has lines such as {}, which only sbatch reads: submit it with `$(rota slurm-path)/sbatch "
      "{}`, or state its size with --cpus, --gpus or --mem to run it without them",
      in_quotes(word), in_quotes(*directive), printable(word)));
}

}  // namespace

void refuse_unread_directives(const JobTemplate& job, const std::vector<std::string>& command) {
  const auto& options = *job.options;
  if (job.states_size || options.process.script || options.slurm) return;
  const auto word = script_word(command);
  const Path folder{options.process.submit_folder};
  if (!options.indices.is_array() || (word + options.process.cwd).find('{') == std::string::npos) {
    check_program_file(folder / options.process.cwd, word);
    return;
  }
  // A sweep may run a different script for each item.
  constexpr std::uint32_t most_tasks = 1000;
  for (Position task = 0; task < std::min(options.indices.tasks(), most_tasks); ++task) {
    const auto row = job.table ? std::optional{job.table->row(task)} : std::nullopt;
    const TaskValues values{.id = {.index = options.indices.index_at(task)},
                            .row = row ? &*row : nullptr};
    check_program_file(folder / expand_path(options.process.cwd, values), expand(word, values));
  }
}

}  // namespace rota::config
