#pragma once

#include <map>
#include <string>
#include <string_view>

namespace rota::plugin {

/// Holds the groups' weights.
class Weights {
 public:
  /// Reads a text such as `ann=3,bob=0.5`. Throws if it is anything else.
  explicit Weights(std::string_view text);

  double of(std::string_view group) const {
    const auto found = weights_.find(group);
    return found == weights_.end() ? 1 : found->second;
  }

 private:
  void add(std::string_view entry);

  std::map<std::string, double, std::less<>> weights_;
};

}  // namespace rota::plugin
