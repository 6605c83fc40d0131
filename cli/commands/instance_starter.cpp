#include "cli/commands/instance_starter.hpp"

#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>

#include "client/client.hpp"
#include "core/model/errors.hpp"
#include "os/files.hpp"
#include "os/system.hpp"

namespace rota::cli {

InstanceStarter::InstanceStarter(std::vector<std::string> arguments, Kind kind) : kind_(kind) {
  auto [ours, theirs] = os::make_socket_pair();
  ready_socket_ = std::move(ours);
  arguments.insert(arguments.begin(),
                   {os::library_folder() / "rotad",
                    kind == Kind::detached ? "--child=detached" : "--child=private"});
  child_.emplace(os::ChildSetup{.command = arguments,
                                .descriptors = {kind == Kind::detached ? STDIN_FILENO : -1, -1,
                                                STDERR_FILENO, theirs.get()}});
}

InstanceStarter::~InstanceStarter() {
  // A fork of this process may have the socket too, so closing it would not be enough.
  shutdown(ready_socket_.get(), SHUT_RDWR);
  ready_socket_.close();
  if (!child_) return;
  if (kind_ == Kind::private_run) child_->wait();
  child_->detach();
}

int InstanceStarter::await_ready(const os::Folder& folder) {
  std::string byte;
  if (os::read_some(ready_socket_.get(), byte, 1) != 1) return std::max(child_->wait(), 1);
  const bool has_worker = byte == "+";
  client::Client client{client::Destination{.folder = folder.path()}};
  client.set_patience(std::chrono::seconds{5});
  const auto is_ready = [&] {
    const auto workers = client.ask(ListWorkers{}).rows;
    const auto pid = folder.own_worker();
    if (has_worker && !pid) {
      client.ask(Stop{.mode = StopMode::keep_running});
      child_->wait();
      throw Error("the local worker could not start; see " + folder.log().string());
    }
    return !has_worker || std::ranges::any_of(workers, [&](const auto& worker) {
      return worker.info.pid == pid && worker.state != "unreachable";
    });
  };
  try {
    if (os::wait_until(is_ready, std::chrono::seconds{30})) return 0;
  } catch (const Error&) {
    if (child_->poll().value_or(0) == 0) throw;
    const bool crashed = child_->poll() > signal_exit_base;
    throw Error(
        "the instance ended as it started: " + os::last_line_of(folder.log()) +
        (crashed ? " (if a plugin of your own crashed, add --split or `--preset easy`)" : ""));
  }
  throw Error("the instance runs, but its worker does not join; see " + folder.log().string());
}

}  // namespace rota::cli
