#include "weights.hpp"

#include <charconv>
#include <stdexcept>

namespace rota::plugin {
namespace {

constexpr double least_weight = 0.001;
constexpr double most_weight = 1'000'000;

std::string_view without_spaces(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  return text.substr(0, text.find_last_not_of(" \t") + 1);
}

}  // namespace

Weights::Weights(std::string_view text) {
  for (std::size_t begin = 0; begin < text.size();) {
    const auto end = std::min(text.find(',', begin), text.size());
    if (const auto entry = without_spaces(text.substr(begin, end - begin)); !entry.empty())
      add(entry);
    begin = end + 1;
  }
}

void Weights::add(std::string_view entry) {
  const auto sign = entry.find_last_of("=:");
  const std::string group{without_spaces(entry.substr(0, sign))};
  if (sign == std::string_view::npos || group.empty()) {
    throw std::runtime_error("weights has '" + std::string{entry} +
                             "', which is not GROUP=WEIGHT: write weights=ann=3,bob=1");
  }
  const auto number = without_spaces(entry.substr(sign + 1));
  const char* end = number.data() + number.size();
  double weight = 0;
  const bool is_number = std::from_chars(number.data(), end, weight).ptr == end;
  const bool is_in_range = weight >= least_weight && weight <= most_weight;
  if (!is_number || !is_in_range) {
    throw std::runtime_error("weights gives group '" + group + "' the weight '" +
                             std::string{number} + "': write a number from 0.001 to 1000000");
  }
  if (!weights_.emplace(group, weight).second)
    throw std::runtime_error("weights names group '" + group + "' twice");
}

}  // namespace rota::plugin
