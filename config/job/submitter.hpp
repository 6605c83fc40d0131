#pragma once

#include "core/model/job.hpp"

namespace rota::config {

/// Holds what jobs inherit from the process that submits them.
struct Submitter {
  std::string cwd;
  std::uint32_t umask = 022;
  Shared<Words> environment;
  Shared<SoftLimits> limits;

  /// A sandbox is removed when its task ends, so a job that is submitted from one normally leaves
  /// it for the folder of that task's job. A job can stay only if it ends before the task and runs
  /// on the same machine.
  enum class InSandbox : std::uint8_t { leave, stay };

  /// Describes this process, without the variables of any job that it runs in.
  static Submitter current(InSandbox in_sandbox = InSandbox::leave);
};

}  // namespace rota::config
