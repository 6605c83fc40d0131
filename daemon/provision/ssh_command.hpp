#pragma once

#include <string>
#include <vector>

#include "config/options.hpp"

namespace rota::daemon::ssh {

/// Makes the command line that logs in to a host and runs `rota ssh-attendant` there. The host's
/// shell sees only the path of `rota`. Everything else goes over standard input.
class LoginCommand {
 public:
  /// Reads `--ssh`, `--ssh-option` and `--rota`. Throws if there is no such ssh program.
  explicit LoginCommand(const config::Options& options);

  std::vector<std::string> words_for(const std::string& host) const;
  /// Explains why a login has ended before its attendant was ready. `complaint` is the end of what
  /// it wrote to stderr.
  std::string explain_failure(const std::string& host, int status,
                              const std::string& complaint) const;

 private:
  std::vector<std::string> ssh_;
  std::string remote_command_;
  std::string rota_places_;  ///< This says where the host is searched for `rota`.
};

}  // namespace rota::daemon::ssh
