#pragma once

#include "core/model/job.hpp"

namespace rota {

/// What jobs inherit from whoever submits them.
struct Submitter {
  std::string cwd;
  std::uint32_t umask = 022;
  Shared<Words> environment;
  Shared<SoftLimits> limits;

  /// This process, less the variables of any job that it runs in.
  static Submitter current();
};

}  // namespace rota
