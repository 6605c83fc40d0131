#include "config/job/place_options.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "config/strings.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"

namespace rota::config {
namespace {

/// The rules are limited, because the record of each attempt has its own copy of them.
constexpr std::size_t most_bytes_of_rules = std::size_t{1} << 20U;

[[noreturn]] void refuse_rule(std::string_view what, std::string_view text, std::string_view why) {
  throw InputError(fmt::format("{} {} {}", what, in_quotes(text), why));
}

/// Reads `LABEL=A|B` or `LABEL!=A|B`.
Selector parse_selector(std::string_view what, std::string_view text) {
  constexpr auto form = "is not LABEL=VALUE: write zone=a, 'zone=a|b' or 'name!=n7'";
  const auto equals = text.find('=');
  if (equals == std::string_view::npos) refuse_rule(what, text, form);
  auto label = trimmed(text.substr(0, equals));
  auto values = text.substr(equals + 1);
  Selector selector{.negated = label.ends_with('!')};
  if (selector.negated) label = trimmed(label.substr(0, label.size() - 1));
  if (values.starts_with('=')) values.remove_prefix(1);
  if (label.empty()) refuse_rule(what, text, form);
  if (label.ends_with('<') || label.ends_with('>'))
    refuse_rule(what, text, "compares, but labels are text: list the values, as in 'zone=a|b'");
  selector.label = label;
  for (const auto value : split(values, '|')) {
    if (trimmed(value).empty()) refuse_rule(what, text, "has an empty value");
    selector.values.emplace_back(trimmed(value));
  }
  return selector;
}

/// Reads `KEY=VALUE`, and returns it without spaces around either part. Messages quote
/// `whole_text`.
std::string parse_tag(std::string_view what, std::string_view whole_text, std::string_view text) {
  const auto equals = text.find('=');
  const auto key = trimmed(text.substr(0, equals));
  const auto value = equals == std::string_view::npos ? "" : trimmed(text.substr(equals + 1));
  if (key.empty() || value.empty() || key.ends_with('!'))
    refuse_rule(what, whole_text, "is not a tag: write KEY=VALUE, such as app=db");
  if (text.find_first_of("|@") != std::string_view::npos)
    refuse_rule(what, whole_text,
                "is not one tag: a tag has no | or @, so repeat the option for each");
  return fmt::format("{}={}", key, value);
}

/// Reads `KEY=VALUE[@LABEL]`, the value of `--with` and `--apart`.
TagRule parse_tie(std::string_view what, std::string_view text) {
  const auto at = text.rfind('@');
  TagRule tie{parse_tag(what, text, text.substr(0, at))};
  if (at != std::string_view::npos) tie.label = trimmed(text.substr(at + 1));
  if (tie.label.empty() || tie.label.find('=') != std::string::npos)
    refuse_rule(what, text, "needs a label's name after the @, as in app=db@rack");
  return tie;
}

}  // namespace

std::string parse_taint(std::string_view what, std::string_view text) {
  if (trimmed(text).empty()) refuse_rule(what, text, "is empty: name the taint, such as slow");
  return std::string{trimmed(text)};
}

SharedRules parse_rules(const Options& options) {
  Rules rules;
  std::size_t bytes = 0;
  const auto read = [&](const std::string& name, auto& into, auto parse) {
    for (const auto& text : options.all(name)) {
      bytes += text.size();
      if (bytes > most_bytes_of_rules)
        throw InputError(
            "a job's placement options are over 1M long: give the workers a label, and name that");
      into.push_back(parse("--" + name, text));
    }
  };
  read("require", rules.require, parse_selector);
  read("prefer", rules.prefer, parse_selector);
  read("tolerate", rules.tolerate, parse_taint);
  read("tag", rules.tags,
       [](const auto& what, const auto& text) { return parse_tag(what, text, text); });
  read("with", rules.with, parse_tie);
  read("apart", rules.apart, parse_tie);
  for (const auto& tie : rules.with) {
    // A job that has the tag itself is allowed, because the first task of a group needs no other
    // beside it. Such tasks run one at a time.
    if (std::ranges::count(rules.apart, tie) > 0 && std::ranges::count(rules.tags, tie.tag) == 0)
      throw InputError(
          fmt::format("--with and --apart {} cannot both hold", in_quotes(tie.text())));
  }
  return SharedRules{std::move(rules)};
}

}  // namespace rota::config
