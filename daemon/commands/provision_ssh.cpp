// `rota provision ssh` keeps a worker running on each of some hosts. This file reads its options,
// and `daemon/provision/` does the work.
#include <fmt/core.h>

#include <map>

#include "cli/commands/commands.hpp"
#include "config/worker_options.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "daemon/commands/commands.hpp"
#include "daemon/provision/ssh_attendant.hpp"
#include "daemon/provision/ssh_provisioner.hpp"

namespace rota::daemon {
namespace {

struct NamedHost {
  std::string host;
  std::string worker;
};

/// Gives each host's worker the host's name, without any user's.
std::vector<NamedHost> name_hosts(const cli::Invocation& call) {
  const auto prefix = config::parse_worker_options(call.options).name;
  std::vector<NamedHost> hosts;
  std::map<std::string, std::string> hosts_by_name;
  for (const auto& host : call.operands) {
    auto name = host.substr(host.starts_with("ssh://") ? std::string_view{"ssh://"}.size() : 0);
    name.erase(0, name.rfind('@') + 1);
    if (name.empty() || host.starts_with('-') || host.find(' ') != std::string::npos ||
        printable(host) != host)
      throw InputError(in_quotes(host) +
                       " is not a host: write HOST or USER@HOST, and give ssh its options with "
                       "--ssh-option");
    if (const auto [earlier, is_new] = hosts_by_name.emplace(lower_case(name), host); !is_new)
      throw InputError(fmt::format(
          "the host {} is given twice (as {} and {}): a host gets one worker, so remove one",
          in_quotes(name), in_quotes(earlier->second), in_quotes(host)));
    hosts.push_back({.host = host, .worker = prefix ? *prefix + "-" + name : name});
  }
  return hosts;
}

/// Returns the tag by which a later command finds the worker of an earlier one, so the hash must
/// never change. A restored backup has the keys of its original, so the tag also covers the
/// instance's folder, or else its address.
std::string worker_tag_for(const transport::Access& access, const std::optional<Path>& folder,
                           const std::string& worker) {
  const auto place = folder ? folder->string() : access.endpoint;
  return fmt::format("{:016x}",
                     stable_hash(fmt::format("{} {} {}", access.server_key, place, worker)));
}

/// Returns the instance's folder. Under `--access` that is known only if the default folder belongs
/// to the instance that the access file names, and that instance has not been stopped.
std::optional<Path> folder_to_watch(const client::Destination& destination,
                                    const transport::Access& access) {
  if (!destination.access_file) return destination.folder;
  try {
    const os::Folder folder{client::Destination::from_environment().folder};
    const auto own = transport::read_access(folder.access());
    const auto owner = folder.owner();
    if (own && owner && !owner->stopped && own->server_key == access.server_key &&
        own->endpoint == access.endpoint)
      return folder.path();
  } catch (const std::exception&) {
    // There is no default folder, or it is not this user's.
  }
  return std::nullopt;
}

}  // namespace

int provision_ssh_command(const cli::Invocation& call) {
  const auto hosts = name_hosts(call);
  const ssh::LoginCommand login{call.options};
  const auto destination = call.destination();
  client::check_reachable(destination);
  const auto access_file =
      destination.access_file ? *destination.access_file : os::Folder{destination.folder}.access();
  const auto access = transport::read_access(access_file);
  if (!access)
    throw Error("the instance in " + printable(destination.text()) +
                " has no TCP port, so no other machine can join it: stop it, and start it with "
                "--listen 0.0.0.0:0");
  for (const char* loopback : {"tcp://127.", "tcp://localhost:", "tcp://[::1]"}) {
    if (access->endpoint.starts_with(loopback))
      cli::warn(
          "the instance listens only on loopback, so only workers on its own machine can "
          "join: start it with --listen 0.0.0.0:0");
  }

  const auto folder = folder_to_watch(destination, *access);
  std::vector<ssh::WantedWorker> workers;
  for (const auto& [host, name] : hosts) {
    auto options = call.options;
    options.remove("name");
    options.add("name", name);
    workers.push_back({.host = host,
                       .tag = worker_tag_for(*access, folder, name),
                       .options = config::worker_arguments(options)});
  }
  actors::log_as("provision")(fmt::format("keeping a worker on {}, for the instance at {}",
                                          counted(std::ssize(hosts), "host"), access->endpoint));
  ssh::Provisioner{workers, login, ssh::access_for_hosts(destination), folder}.run();
  return 0;
}

int ssh_attendant_command(const cli::Invocation& /*call*/) {
  ssh::run_attendant();
  return 0;
}

int ssh_worker_command(const cli::Invocation& call) {
  ssh::run_worker(call.options);
  return 0;
}

}  // namespace rota::daemon
