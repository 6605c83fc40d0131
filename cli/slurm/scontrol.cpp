// The stand-in for `scontrol`. It serves only `show hostnames`, which needs no instance.
#include "cli/output/terminal.hpp"
#include "cli/slurm/commands.hpp"
#include "config/slurm/values.hpp"
#include "core/model/errors.hpp"
#include "os/system.hpp"

namespace rota::cli {

int scontrol_command(const std::vector<std::string>& words) {
  const bool shows = words.size() >= 2 && words[0] == "show";
  if (!shows || words.size() > 3 || (words[1] != "hostname" && words[1] != "hostnames")) {
    const auto verb = words.empty() ? "" : " " + words[0] + (shows ? " " + words[1] : "");
    refuse_unserved("scontrol" + verb);
  }
  const auto list =
      words.size() == 3 ? words[2] : os::environment_variable("SLURM_JOB_NODELIST").value_or("");
  if (list.empty()) throw InputError("the list of hosts is empty");
  for (const auto& host : config::expand_hosts("hostnames", list)) print(host + "\n");
  return 0;
}

}  // namespace rota::cli
