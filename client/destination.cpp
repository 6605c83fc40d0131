#include "client/destination.hpp"

#include <unistd.h>

#include <memory>

#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "os/system.hpp"

namespace rota::client {
namespace {

void check_permitted(const os::Folder& folder) {
  if (access(folder.path().c_str(), R_OK | X_OK) != 0 && errno != ENOENT) {
    os::throw_system_error("cannot use the folder " + printable(folder.path().string()));
  }
}

}  // namespace

Destination Destination::from_environment() {
  const auto named = os::environment_variable("ROTA_DIR");
  return {.folder = os::Folder{named ? Path{*named} : os::Folder::default_path()}.path()};
}

std::string Destination::text() const {
  return (access_file ? *access_file : folder).string() + (at.empty() ? "" : " --at " + at);
}

std::string Destination::option() const {
  return access_file ? "--access=" + access_file->string() : "--dir=" + folder.string();
}

bool Destination::is_local() const {
  return !access_file && at.empty() && !os::Folder{folder}.other_host();
}

Destination Destination::below(JobId child) const {
  auto descendant = *this;
  descendant.at += (at.empty() ? "" : "/") + std::to_string(raw(child));
  return descendant;
}

std::function<std::optional<transport::Access>()> locator(const Destination& destination) {
  if (destination.access_file)
    return [file = *destination.access_file] { return transport::read_access(file); };
  return [folder = std::make_shared<os::Folder>(
              destination.folder)]() -> std::optional<transport::Access> {
    check_permitted(*folder);
    if (folder->other_host()) return transport::read_access(folder->access());
    if (std::error_code ignored; !exists(folder->socket(), ignored)) return std::nullopt;
    return transport::Access{folder->endpoint()};
  };
}

void check_reachable(const Destination& destination) {
  if (destination.access_file) {
    if (transport::read_access(*destination.access_file)) return;
    throw InputError("there is no access file " + printable(destination.text()) +
                     ": `rota start --listen HOST:PORT` writes one in the instance's folder");
  }
  const os::Folder folder{destination.folder};
  check_permitted(folder);
  const auto owner = folder.owner();
  if ((!owner || owner->stopped) && !folder.is_running()) throw_not_running(folder);
  if (const auto host = folder.other_host(); host && !transport::read_access(folder.access())) {
    throw Error("the instance in " + printable(folder.path().string()) + " runs on " +
                printable(*host) +
                " and has no TCP port: run this there, or start it with --listen");
  }
}

void throw_not_running(const os::Folder& folder) {
  throw Error("no instance is running in " + printable(folder.path().string()) +
              (folder.own_worker() ? ", but its worker is: `rota start` resumes it"
                                   : ": start one with `rota start`"));
}

}  // namespace rota::client
