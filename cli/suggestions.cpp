#include "cli/suggestions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <span>

#include "config/spelling.hpp"
#include "config/strings.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"

namespace rota::cli {
namespace {

/// Pairs one of Rota's names with the words that other schedulers and tools have for it.
struct Synonyms {
  std::string_view name;
  std::string_view words;
};

constexpr Synonyms command_synonyms[] = {
    {"jobs", "ls list ps queue q job squeue qstat bjobs sacct history"},
    {"submit", "sbatch qsub bsub batch add enqueue"},
    {"run", "srun exec salloc alloc interactive shell"},
    {"show", "info inspect describe details scontrol seff"},
    {"logs", "cat tail output attach bpeek"},
    {"top", "watch htop monitor dashboard progress"},
    {"workers", "nodes hosts sinfo pbsnodes bhosts resource resources"},
    {"retry", "rerun resubmit"},
    {"hold", "pause suspend qhold"},
    {"release", "unhold qrls"},
    {"update", "modify alter qalter bmod"},
    {"why", "explain"},
    {"status", "stat stats"},
    // These words leave no doubt that the user wants a job to end.
    {"cancel", "kill scancel qdel bkill"},
};

constexpr Synonyms option_synonyms[] = {
    {"gpus", "--gres --gpus-per-task --gpus-per-node --ngpus --num-gpus -G -g"},
    {"name", "--job-name --jobname -J"},
    {"cpus", "--cpus-per-task --cores --cores-per-task --ncpus --threads -c"},
    {"mem", "--mem-per-cpu --ram"},
    {"time", "--walltime --time-limit --timeout --limit -t"},
    {"ranks", "--ntasks -n"},
    {"nodes", "-N"},
    {"array", "-a"},
    {"after-ok", "--dependency --depend --depends-on -d"},
    {"cwd", "--chdir --workdir -D"},
    {"output", "--stdout -o"},
    {"error", "--stderr -e"},
    {"env", "--export --setenv"},
    {"require", "--constraint --requires --nodelist -C -w"},
    {"resource", "--licenses"},
    {"priority", "--nice --urgency"},
    {"group", "--account --user -A -u"},
    {"warn", "--signal"},
    {"on-end", "--mail-user --mail-type --notify"},
    {"max-running", "--jobs --throttle"},
    {"pty", "--interactive --tty -i -I -it"},
    {"tail", "--lines -n"},
    {"tag", "--label --prefix"},
    {"state", "--states --status --filter"},
};

/// Returns the first of the known names for which the typed word is a synonym.
std::optional<std::string> meant_by_synonym(std::span<const Synonyms> table, std::string_view typed,
                                            const std::vector<std::string>& known) {
  for (const auto& [name, words] : table) {
    if (std::ranges::count(known, name) > 0 &&
        std::ranges::count(config::split(words, ' '), typed) > 0)
      return std::string{name};
  }
  return std::nullopt;
}

std::vector<std::string> names_like_command(const std::string& name) {
  std::set<std::string> first_words;
  std::vector<std::string> known;
  for (const auto& command : command_specs()) {
    if (command.is_hidden()) continue;
    known.push_back(command.name);
    if (const auto space = command.name.find(' '); space != std::string::npos)
      first_words.insert(command.name.substr(0, space));
  }
  // A slip such as `preset ls` is closer to the bare word than to the command that was meant.
  if (name.starts_with("preset ") || name.starts_with("access "))
    first_words.erase(name.substr(0, name.find(' ')));
  known.insert(known.begin(), first_words.begin(), first_words.end());
  return known;
}

}  // namespace

void refuse_command(const std::string& name) {
  const auto known = names_like_command(name);
  auto meant = meant_by_synonym(command_synonyms, name, known);
  if (!meant) {
    meant = config::closest(name, known);
    const auto* command = meant ? find_command(*meant) : nullptr;
    if (command != nullptr && command->destroys_work) meant.reset();
  }
  throw InputError(
      fmt::format("unknown command {}: {}", in_quotes(name),
                  meant ? "did you mean " + in_quotes(*meant) + "?" : "`rota --help` lists them"));
}

void refuse_option(const CommandSpec& command, const std::string& typed) {
  if (command.name == "submit" && typed == "--pty")
    throw InputError("a job with a terminal needs you there: write `rota run --pty`");
  std::vector<std::string> known;
  for (const auto& option : command.all_options()) {
    const bool widens_harm =
        option.name == "force" || (command.destroys_work && option.name == "all");
    if (!option.is_hidden() && !widens_harm) known.push_back(option.name);
  }
  const bool is_long = typed.starts_with("--");
  auto meant = meant_by_synonym(option_synonyms, typed, known);
  if (!meant) meant = config::closest(typed.substr(is_long ? 2 : 1), known);
  if (!meant && !is_long) meant = meant_by_synonym(option_synonyms, typed.substr(0, 2), known);
  throw InputError(
      fmt::format("unknown option {} for `rota {}`: {}", in_quotes(typed), command.name,
                  meant ? "did you mean '--" + *meant + "'?" : "--help lists the options"));
}

}  // namespace rota::cli
