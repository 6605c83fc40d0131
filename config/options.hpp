// Options as they are declared and as they are given, on a command line or in a file.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rota::config {

/// Declares an option once: for the command line, its help, and files that use its name as a key.
struct OptionSpec {
  std::string name;   ///< The long name, without its dashes.
  std::string value;  ///< The help calls the value this. It is empty for a flag.
  std::string help;
  std::string group = "Options";  ///< The help lists the option here. An empty group hides it.
  bool repeatable = false;
  char letter = 0;  ///< The short name, if the option has one.

  bool is_flag() const { return value.empty(); }
  bool is_hidden() const { return group.empty(); }
};
using OptionSpecs = std::vector<OptionSpec>;

/// Holds the options that were given, by their long names. A flag has an empty value.
class Options {
 public:
  using Entry = std::pair<std::string, std::string>;

  void add(std::string name, std::string value) {
    entries_.emplace_back(std::move(name), std::move(value));
  }
  void remove(std::string_view name) {
    std::erase_if(entries_, [&](const Entry& entry) { return entry.first == name; });
  }
  const std::vector<Entry>& entries() const { return entries_; }
  bool has(std::string_view name) const { return get(name).has_value(); }
  /// Returns the last value that was given.
  std::optional<std::string> get(std::string_view name) const {
    auto values = all(name);
    return values.empty() ? std::nullopt : std::optional{std::move(values.back())};
  }
  std::vector<std::string> all(std::string_view name) const {
    std::vector<std::string> values;
    for (const auto& [key, value] : entries_) {
      if (key == name) values.push_back(value);
    }
    return values;
  }

 private:
  std::vector<Entry> entries_;
};

}  // namespace rota::config
