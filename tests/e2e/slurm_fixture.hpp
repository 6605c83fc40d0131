#pragma once

#include "tests/e2e/fixture.hpp"

namespace rota::test {

/// Runs scripts with Rota's stand-ins for Slurm's commands first on the PATH.
class AsSlurm : public Program {
 protected:
  static constexpr const char* with_stand_ins = "export PATH=$(rota slurm-path):$PATH\n";

  std::string slurm(const std::string& script) const { return ok(with_stand_ins + script); }
  std::string refused(const std::string& script) const { return fails(1, with_stand_ins + script); }
};

}  // namespace rota::test
