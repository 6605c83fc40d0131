#include "config/slurm/flags.hpp"

#include <fmt/core.h>

#include <array>
#include <cstdlib>
#include <utility>

#include "config/spelling.hpp"
#include "core/model/errors.hpp"
#include "core/model/ids.hpp"

namespace rota::config {
namespace {

using Takes = SlurmFlag::Takes;

/// Returns the option with that name, or the only one whose name begins with it.
const SlurmFlag& flag_named(const SlurmFlags& flags, std::string_view name) {
  std::vector<const SlurmFlag*> matches;
  std::vector<std::string> names;
  for (const auto& flag : flags) {
    if (flag.name == name) return flag;
    if (!name.empty() && flag.name.starts_with(name)) matches.push_back(&flag);
    names.push_back(flag.name);
  }
  const auto typed = in_quotes("--" + std::string{name});
  if (!matches.empty()) {
    const auto rival = std::ranges::find_if(
        matches, [&](const auto* other) { return other->meaning() != matches[0]->meaning(); });
    if (rival == matches.end()) return *matches[0];
    throw InputError(fmt::format("the option {} is ambiguous: --{} or --{}?", typed,
                                 matches[0]->name, (*rival)->name));
  }
  const auto near = closest(name, names);
  throw InputError("unknown option " + typed + (near ? ": did you mean '--" + *near + "'?" : ""));
}

/// Reads the words of one command line. It does not call `getopt_long`, which keeps global state
/// and can suggest nothing for a mistyped option.
class FlagReader {
 public:
  FlagReader(const SlurmFlags& flags, const std::vector<std::string>& words, Options& into)
      : flags_(flags), next_(words.begin()), end_(words.end()), into_(into) {}

  std::vector<std::string> read(bool stop_at_word) {
    std::vector<std::string> others;
    while (next_ != end_) {
      const std::string_view word = *next_++;
      const bool is_option = word.size() > 1 && word[0] == '-' && word != "--";
      if (is_option) {
        if (word[1] == '-') {
          read_long(word.substr(2));
        } else {
          read_letters(word.substr(1));
        }
        continue;
      }
      if (word != "--") others.emplace_back(word);
      if (stop_at_word || word == "--") break;
    }
    others.insert(others.end(), next_, end_);
    return others;
  }

 private:
  void read_long(std::string_view word) {
    const auto equals = word.find('=');
    const auto& flag = flag_named(flags_, word.substr(0, equals));
    if (equals == std::string_view::npos) {
      take(flag, std::nullopt);
      return;
    }
    if (flag.takes == Takes::nothing) throw InputError("--" + flag.name + " takes no value");
    take(flag, word.substr(equals + 1));
  }

  void read_letters(std::string_view letters) {
    for (; !letters.empty(); letters.remove_prefix(1)) {
      const auto flag = std::ranges::find(flags_, letters[0], &SlurmFlag::letter);
      if (flag == flags_.end() || letters[0] == '\0')
        throw InputError("unknown option " + in_quotes(std::string{'-', letters[0]}));
      if (flag->takes != Takes::nothing && letters.size() > 1) {
        take(*flag, letters.substr(1));
        return;
      }
      take(*flag, std::nullopt);
    }
  }

  /// Adds the option. If it needs a value and has none attached, the next word is its value.
  void take(const SlurmFlag& flag, std::optional<std::string_view> value) {
    if (flag.use == SlurmFlag::Use::refused) {
      throw InputError(fmt::format("--{}{} is not supported by Rota. {}", flag.name,
                                   flag.letter != 0 ? fmt::format(" (-{})", flag.letter) : "",
                                   flag.note));
    }
    if (!value && flag.takes == Takes::value) {
      if (next_ == end_) throw InputError("--" + flag.name + " needs a value");
      value = *next_++;
    }
    into_.add(flag.meaning(), std::string{value.value_or("")});
  }

  const SlurmFlags& flags_;
  std::vector<std::string>::const_iterator next_;
  std::vector<std::string>::const_iterator end_;
  Options& into_;
};

}  // namespace

void add_flags(SlurmFlags& flags, SlurmFlag::Use use, std::string_view list,
               std::string_view note) {
  for (auto entry : split(list, ' ')) {
    auto& flag = flags.emplace_back(SlurmFlag{.takes = Takes::nothing, .use = use, .note = note});
    if (entry.ends_with('=') || entry.ends_with('?')) {
      flag.takes = entry.ends_with('=') ? Takes::value : Takes::perhaps_a_value;
      entry.remove_suffix(1);
    }
    if (const auto arrow = entry.find('>'); arrow != std::string_view::npos) {
      flag.same_as = entry.substr(arrow + 1);
      entry = entry.substr(0, arrow);
    }
    const auto slash = entry.find('/');
    flag.name = entry.substr(0, slash);
    if (slash != std::string_view::npos) flag.letter = entry.back();
  }
}

std::vector<std::string> parse_slurm_flags(const SlurmFlags& flags,
                                           const std::vector<std::string>& words, bool stop_at_word,
                                           Options& into) {
  return FlagReader{flags, words, into}.read(stop_at_word);
}

Options read_slurm_variables(const SlurmFlags& flags, std::string_view prefix,
                             std::string_view table) {
  Options options;
  for (const auto entry : split(table, ' ')) {
    const auto parts = split(entry, '=');
    const auto variable = std::string{prefix}.append(parts.front());
    const auto& flag = flag_named(flags, parts.back());
    const char* const setting = std::getenv(variable.c_str());
    if (setting == nullptr) continue;
    const std::string value = setting;
    // As in Slurm, an empty variable turns a switch on.
    const bool is_a_switch = flag.takes == Takes::nothing;
    const bool is_off = is_a_switch && (value == "0" || lower_case(value) == "no");
    const bool lacks_its_value = flag.takes == Takes::value && value.empty();
    if (is_off || lacks_its_value) continue;
    options.remove(flag.meaning());
    try {
      parse_slurm_flags(flags, {"--" + flag.name + (is_a_switch ? "" : "=" + value)}, true,
                        options);
    } catch (const InputError& error) {
      throw InputError(fmt::format("{} is set, but {}. Or unset it", variable, error.what()));
    }
  }
  return options;
}

Options with_defaults(Options defaults, const Options& typed) {
  for (const auto& [name, value] : typed.entries()) defaults.remove(name);
  for (const auto& [name, value] : typed.entries()) defaults.add(name, value);
  return defaults;
}

Options::Entry last_of(const Options& options, std::initializer_list<std::string_view> names) {
  const auto& entries = options.entries();
  const auto found = std::find_if(entries.rbegin(), entries.rend(), [&](const auto& entry) {
    return std::ranges::count(names, entry.first) > 0;
  });
  return found == entries.rend() ? Options::Entry{} : *found;
}

std::vector<std::string> listed_items(const Options& options, std::string_view name) {
  std::vector<std::string> items;
  for (const auto& list : options.all(name)) {
    for (const auto item : split(list, ',')) {
      if (!item.empty()) items.emplace_back(item);
    }
  }
  return items;
}

std::string describe_flags(const SlurmFlags& flags) {
  constexpr std::size_t width = 90;
  constexpr std::array headings{"As in Slurm:", "Accepted and ignored:", "Refused:"};
  std::string text;
  for (std::size_t use = 0; use < headings.size(); ++use) {
    text += fmt::format("\n{}\n", headings[use]);
    std::string line;
    for (auto flag = flags.begin(); flag != flags.end(); ++flag) {
      if (raw(flag->use) != use) continue;
      const auto entry =
          fmt::format("  {}--{}{}", flag->letter != 0 ? fmt::format("-{},", flag->letter) : "",
                      flag->name, std::array{"", "=", "[=]"}.at(raw(flag->takes)));
      if (line.size() + entry.size() > width) text += std::exchange(line, {}) + "\n";
      line += entry;
      // Options that share a note are listed together.
      if (flag + 1 == flags.end() || flag[1].note != flag->note || flag[1].use != flag->use)
        text += fmt::format("{}\n        {}\n", std::exchange(line, {}), flag->note);
    }
  }
  return text;
}

}  // namespace rota::config
