// The file of `rota deploy`. Every mistake is an `InputError` that names its line.
#pragma once

#include "config/options.hpp"
#include "config/source.hpp"

namespace rota::config {

struct DescribedInstance {
  std::string name;   ///< Empty at the top.
  std::string place;  ///< `FILE:LINE`.
  Options options;    ///< Those of `rota nest`; at the top, only `preset` and `set`.
  std::vector<DescribedInstance> children;  ///< One for each of a table's `count`.
};

DescribedInstance read_tree_file(Source source);

}  // namespace rota::config
