// Helpers for the tables of commands. An option is written as its name, the name of its value, and
// its help.
#pragma once

#include "config/options.hpp"

namespace rota::cli {

inline config::OptionSpecs operator+(config::OptionSpecs first, const config::OptionSpecs& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

inline config::OptionSpec hidden(const char* name, const char* value = "") {
  return {.name = name, .value = value, .group = ""};
}

inline config::OptionSpec repeatable(config::OptionSpec option) {
  option.repeatable = true;
  return option;
}

inline config::OptionSpec with_letter(char letter, config::OptionSpec option) {
  option.letter = letter;
  return option;
}

inline config::OptionSpecs in_group(const char* group, config::OptionSpecs options) {
  for (auto& option : options) option.group = group;
  return options;
}

/// Every command that takes ids has these.
inline config::OptionSpecs selector_options() {
  return in_group("Choosing jobs; an ID is 12, 12_7, 12_[1-5,9], 3-7 or last",
                  {repeatable({"name", "GLOB", "Only jobs of that name, which may have wildcards"}),
                   repeatable({"state", "S", "Only tasks in this state, or in any of a,b"}),
                   repeatable({"group", "G", "Only jobs of that group"}),
                   {"since", "DURATION", "Only jobs that were submitted at most that long ago"}});
}

inline config::OptionSpec config_option() {
  return {"config", "FILE", "A TOML file of parameters and presets"};
}

inline config::OptionSpec set_option() {
  return repeatable({"set", "K=V", "Set a parameter; `rota preset show P` lists them"});
}

}  // namespace rota::cli
