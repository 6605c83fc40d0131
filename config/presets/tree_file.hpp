// Reads the file of `rota deploy`, which gives each instance of a tree its preset and its size.
// Every mistake is an `InputError` that names its line.
#pragma once

#include "config/options.hpp"
#include "config/source.hpp"

namespace rota::config {

struct DescribedInstance {
  std::string name;   ///< This is empty for the top instance.
  std::string place;  ///< This is the `FILE:LINE` of the instance's table.
  /// These are options of `rota nest`. The top instance has only `preset` and `set`.
  Options options;
  std::vector<DescribedInstance> children;  ///< A table with a `count` gives that many children.
};

DescribedInstance read_tree_file(Source source);

}  // namespace rota::config
