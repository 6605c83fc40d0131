#include "core/worker/environment_builder.hpp"

#include "core/worker/thread_variables.hpp"
#include "core/worker/variables.hpp"

namespace rota::worker {

EnvironmentBuilder::EnvironmentBuilder(const Words& inherited) : inherited_(inherited) {
  constexpr std::size_t usual_additions_bytes = 1024;
  words_.reserve(inherited.size() + usual_additions_bytes);
}

std::size_t EnvironmentBuilder::bit_of(std::string_view name) {
  if (name.empty()) return 0;
  const auto letter = [](char one) -> std::size_t { return static_cast<unsigned char>(one); };
  return (31 * letter(name.front()) + 7 * letter(name.back()) + 67 * name.size()) % name_bits;
}

bool EnvironmentBuilder::has(std::string_view name, std::size_t bytes) const {
  return bytes > 0 && names_[bit_of(name)] && find_variable(so_far().substr(0, bytes), name);
}

void EnvironmentBuilder::note_name(std::string_view name) {
  names_.set(bit_of(name));
  sets_threads_ = sets_threads_ || ThreadDefaults::concerns(name);
}

void EnvironmentBuilder::add_stated(std::string_view variable) {
  const auto name = variable_name(variable);
  if (has(name, stated_bytes_)) return;
  note_name(name);
  words_.append(variable).push_back('\0');
  stated_bytes_ = words_.size();
}

void EnvironmentBuilder::add_own(std::string_view name, std::string_view value) {
  constexpr std::size_t longest_variable = 128 * 1024 - 1;
  if (name.size() + 1 + value.size() > longest_variable || has(name, stated_bytes_)) return;
  note_name(name);
  words_.append(name).push_back('=');
  words_.append(value).push_back('\0');
}

void EnvironmentBuilder::add_own(std::string_view variable) {
  const auto name = variable_name(variable);
  add_own(name, variable.substr(name.size() + 1));
}

void EnvironmentBuilder::add_inherited() {
  const auto own_bytes = words_.size();
  // Neighbouring variables that are kept are copied together.
  std::string_view kept = inherited_;
  for (std::string_view rest = inherited_; !rest.empty();) {
    const auto length = std::min(rest.find('\0'), rest.size() - 1) + 1;
    const auto name = variable_name(rest.substr(0, length - 1));
    if (has(name, own_bytes)) {
      words_.append(kept.substr(0, kept.size() - rest.size()));
      kept = rest.substr(length);
    }
    sets_threads_ = sets_threads_ || ThreadDefaults::concerns(name);
    rest.remove_prefix(length);
  }
  words_.append(kept);
  if (!words_.ends_with('\0')) words_.push_back('\0');
}

Words EnvironmentBuilder::finish(std::int64_t threads) {
  ThreadDefaults defaults;
  if (sets_threads_) {
    for (const auto variable : split_words(words_)) defaults.note_variable(variable_name(variable));
  }
  defaults.append_to(words_, threads);
  return std::move(words_);
}

}  // namespace rota::worker
