// Slurm's way of writing options.
#pragma once

#include <cstdint>

#include "config/options.hpp"

namespace rota::config {

struct SlurmFlag {
  enum class Use : std::uint8_t {
    honoured,
    ignored,  ///< It means nothing here.
    refused,  ///< It would change the result.
  };
  enum class Takes : std::uint8_t { nothing, value, perhaps_a_value };

  std::string name;
  char letter = 0;
  Takes takes = Takes::value;
  Use use = Use::honoured;
  std::string same_as;  ///< The option that it is another name for, if any.
};
using SlurmFlags = std::vector<SlurmFlag>;

/// From a list such as `job-name/J= hold/H exclusive?`, in which `=` marks a value and `?` one that
/// may be left out. `users>user=` makes `--users` another name for `--user`.
void add_flags(SlurmFlags& flags, SlurmFlag::Use use, std::string_view list);

/// Reads options as `getopt_long` does, shortened names included, and returns the other words. With
/// `stop_at_word`, all from the first of those on are such. Throws `InputError`.
std::vector<std::string> parse_slurm_flags(const SlurmFlags& flags,
                                           const std::vector<std::string>& words, bool stop_at_word,
                                           Options& into);
/// The options that this process's environment gives. `table` is a list such as
/// `SBATCH_TIMELIMIT=time SBATCH_WAIT=wait`, in which a later entry overrides an earlier one.
/// Throws `InputError`, which names the variable.
Options read_slurm_variables(const SlurmFlags& flags, std::string_view table);
/// `typed`, after those of `defaults` that it does not have.
Options with_defaults(Options defaults, const Options& typed);
/// The items between the commas of every value that the option was given.
std::vector<std::string> listed_items(const Options& options, std::string_view name);
/// For `--help`.
std::string describe_flags(const SlurmFlags& flags);

}  // namespace rota::config
