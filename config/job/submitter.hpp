#pragma once

#include "core/model/job.hpp"

namespace rota::config {

/// What jobs inherit from whoever submits them.
struct Submitter {
  std::string cwd;
  std::uint32_t umask = 022;
  Shared<Words> environment;
  Shared<SoftLimits> limits;

  /// A sandbox goes when its task ends, so a job that is submitted from one leaves it for the
  /// folder of that task's job. Only a job that ends before the task, on the same machine, can
  /// stay.
  enum class InSandbox : std::uint8_t { leave, stay };

  /// This process, less the variables of any job that it runs in.
  static Submitter current(InSandbox in_sandbox = InSandbox::leave);
};

}  // namespace rota::config
