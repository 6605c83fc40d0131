#include "daemon/replay/variants.hpp"

#include <fmt/core.h>

#include <utility>

#include "config/spelling.hpp"
#include "config/units.hpp"
#include "core/model/errors.hpp"
#include "daemon/choose_settings.hpp"

namespace rota::daemon {
namespace {

constexpr std::size_t most_variants = 1000;

/// Holds one `--set` or `--sweep`.
struct Given {
  std::string preset;  ///< This is empty if it is for every preset.
  std::string parameter;
  std::vector<std::string> values;
  bool is_swept = false;
  bool is_used = false;
};

Given parse_given(const std::string& option, const std::string& text,
                  const std::vector<std::string>& names) {
  const auto flag = "--" + option;
  const auto colon = text.substr(0, text.find('=')).rfind(':');
  const bool has_preset = colon != std::string::npos;
  const auto [parameter, value] =
      config::parse_pair(flag, has_preset ? text.substr(colon + 1) : text);
  Given given{.preset = has_preset ? text.substr(0, colon) : "",
              .parameter = std::string{config::trimmed(parameter)},
              .is_swept = option == "sweep"};
  if (!given.preset.empty() && std::ranges::count(names, given.preset) == 0) {
    throw InputError(fmt::format("{} {} is for a preset that is not replayed: {}", flag,
                                 in_quotes(text),
                                 config::unknown_name("preset", given.preset, names)));
  }
  if (!given.is_swept) given.values.push_back(value);
  for (const auto one :
       given.is_swept ? config::split(value, ',') : std::vector<std::string_view>{}) {
    const std::string trimmed{config::trimmed(one)};
    if (trimmed.empty() || std::ranges::count(given.values, trimmed) > 0) {
      throw InputError(fmt::format(
          "--sweep {} has an empty or repeated value: write one such as queue-depth=1,32,all",
          in_quotes(text)));
    }
    given.values.push_back(trimmed);
  }
  return given;
}

class VariantChooser {
 public:
  VariantChooser(const config::Options& options, const std::vector<std::string>& default_names)
      : options_(options), catalogue_(read_presets(options).catalogue) {
    options_.remove("set");
    for (const auto& list : options.has("preset") ? options.all("preset") : default_names) {
      for (const auto name : config::split(list, ',')) add_name(std::string{name});
    }
    for (const auto* option : {"set", "sweep"}) {
      for (const auto& text : options.all(option))
        given_.push_back(parse_given(option, text, names_));
    }
    std::set<std::pair<std::string, std::string>> swept;
    for (const auto& given : given_) {
      if (given.is_swept && !swept.emplace(given.preset, given.parameter).second)
        throw InputError("--sweep names " + in_quotes(given.parameter) +
                         " twice: join its values with commas");
    }
    // A later value overrides an earlier one, so those for one preset follow those for all.
    std::ranges::stable_sort(given_, {}, [](const Given& one) {
      return std::pair{one.is_swept, !one.preset.empty()};
    });
  }

  std::vector<Variant> choose() {
    std::vector<Variant> variants;
    for (const auto& name : names_) {
      for (auto& variant : combinations_for(name)) {
        variant.settings = resolve(name, variant.assignments);
        variants.push_back(std::move(variant));
      }
    }
    for (const auto& given : given_) {
      // This throws the error that names the parameters which there are.
      if (!given.is_used) resolve(names_.front(), {given.parameter + "=" + given.values.front()});
    }
    return variants;
  }

 private:
  void add_name(const std::string& name) {
    const auto known = catalogue_.names();
    if (name == "all" && std::ranges::count(known, name) == 0) {
      is_all_ = true;
      std::ranges::copy_if(known, std::back_inserter(names_),
                           [&](const auto& one) { return std::ranges::count(names_, one) == 0; });
    } else if (std::ranges::count(names_, name) == 0) {
      names_.push_back(name);
    } else if (!is_all_) {
      throw InputError("preset " + in_quotes(name) +
                       " is given twice: to compare values, write --sweep K=a,b");
    }
  }

  bool applies(const Given& given, const std::string& name) const {
    if (!given.preset.empty()) return given.preset == name;
    return !(is_all_ || given.is_swept) ||
           check_choice(catalogue_.choose(name)).settings.values.contains(given.parameter);
  }

  /// The last sweep varies fastest.
  std::vector<Variant> combinations_for(const std::string& name) {
    std::vector<Variant> variants{{.label = name}};
    for (auto& given : given_) {
      if (!applies(given, name)) continue;
      given.is_used = true;
      if (variants.size() * given.values.size() > most_variants)
        throw InputError(fmt::format("--sweep gives over {} combinations", most_variants));
      for (const auto& before : std::exchange(variants, {})) {
        for (const auto& value : given.values) {
          auto& variant = variants.emplace_back(before);
          variant.assignments.push_back(given.parameter + "=" + value);
          if (given.is_swept) variant.label += " " + variant.assignments.back();
        }
      }
    }
    return variants;
  }

  Settings resolve(const std::string& name, const std::vector<std::string>& assignments) const {
    auto own = options_;
    for (const auto& assignment : assignments) own.add("set", assignment);
    try {
      return choose_settings(own, name, std::nullopt).resolved.settings;
    } catch (const InputError& error) {
      const bool is_unused =
          std::string_view{error.what()}.find("does not use") != std::string_view::npos;
      if (names_.size() == 1 || !is_unused) throw;
      throw InputError(std::string{error.what()} + " (--set PRESET:K=V sets it for one preset)");
    }
  }

  config::Options options_;
  config::Catalogue catalogue_;
  std::vector<std::string> names_;
  bool is_all_ = false;
  std::vector<Given> given_;
};

}  // namespace

std::vector<Variant> choose_variants(const config::Options& options,
                                     const std::vector<std::string>& default_names) {
  return VariantChooser{options, default_names}.choose();
}

}  // namespace rota::daemon
