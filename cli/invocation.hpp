#pragma once

#include <string>
#include <vector>

#include "client/client.hpp"
#include "config/options.hpp"

namespace rota::cli {

/// Holds a command line that has been parsed and checked against its command's spec.
struct Invocation {
  std::string command;  ///< The command's name, such as `jobs` or `preset show`.
  config::Options options;
  std::vector<std::string> operands;
  std::vector<std::string> arguments;  ///< Every word after the program's name, as it was typed.
  std::shared_ptr<client::Records>
      records;  ///< If this is set, it answers in the instance's place.

  bool json() const { return options.has("json"); }
  /// Returns the instance that `--dir`, `--access` and `--at` name. Throws `InputError`.
  client::Destination destination() const;
};

}  // namespace rota::cli
