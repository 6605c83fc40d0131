// `rota backup` copies a tree of instances, running or not, into a folder from which it can start.
// This file reads the command line, and `daemon/backup/` does the work.
#include <fmt/core.h>
#include <sys/stat.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "cli/output/terminal.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "daemon/backup/destination_folder.hpp"
#include "daemon/backup/tree_copy.hpp"
#include "daemon/commands/commands.hpp"
#include "os/system.hpp"

namespace rota::daemon {
namespace {

backup::SourceFolder open_root_for_backup(const client::Destination& destination) {
  if (destination.access_file)
    throw InputError(
        "`rota backup` reads the instance's folder, so it must be run on the head: log in there, "
        "and give --dir in place of --access");
  if (!destination.at.empty() && destination.at != "/")
    throw InputError("`rota backup` copies the whole tree: leave out --at");
  const os::Folder folder{destination.folder};
  const auto name = printable(folder.path().string());
  auto root = backup::SourceFolder::open(folder.path());
  if (!root || !exists(folder.journal()))
    throw Error("there is no instance in " + name + ": name one with --dir");
  if (exists(folder.child_info()))
    throw InputError(name + " is a child's folder: name the root's with --dir");
  if (const auto host = folder.other_host())
    throw Error(
        fmt::format("`rota backup` must be run on the head: the instance in {} belongs to {}", name,
                    printable(*host)));
  return std::move(*root);
}

void report_backup(const Path& folder, const backup::TreeCopy& copy, bool as_json) {
  const auto name = printable(folder.string());
  const auto bytes = os::bytes_below(folder);
  if (as_json) {
    const nlohmann::ordered_json line{{"dir", name},
                                      {"instances", copy.instances()},
                                      {"bytes", bytes},
                                      {"last_job", raw(copy.next_job()) - 1}};
    cli::print(line.dump() + "\n");
    return;
  }
  cli::complain(fmt::format("copied {} ({}); `rota start --dir {} --take-over` opens the copy",
                            counted(copy.instances(), "instance"), size_text(bytes), name));
}

}  // namespace

int backup_command(const cli::Invocation& call) {
  const auto destination = call.destination();
  const auto root = open_root_for_backup(destination);
  // A limit on the size of files is then an error like any other, after which the copy is removed.
  std::ignore = std::signal(SIGXFSZ, SIG_IGN);
  const auto signals = os::catch_signals({SIGINT, SIGTERM, SIGHUP});
  const auto check_signals = [&] {
    if (os::take_signal(signals) != 0) throw Error("interrupted");
  };
  umask(S_IRWXG | S_IRWXO);
  const backup::DestinationFolder folder{call.operands[0], os::Folder{destination.folder}};
  backup::TreeCopy copy{root, check_signals, cli::warn};
  try {
    copy.write_to(folder.partial());
    if (root.is_gone()) throw Error("the instance's folder has been deleted");
    folder.publish();
  } catch (const std::exception& error) {
    throw Error(std::string{"no backup was made: "} + error.what());
  }
  report_backup(folder.final_path(), copy, call.json());
  return 0;
}

}  // namespace rota::daemon
