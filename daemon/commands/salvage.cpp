// `rota salvage` copies what can be read of a damaged instance, and of its children's records.
#include <fmt/core.h>
#include <sys/stat.h>

#include <nlohmann/json.hpp>

#include "actors/journal/checksum.hpp"
#include "cli/output/terminal.hpp"
#include "core/model/errors.hpp"
#include "core/model/text.hpp"
#include "daemon/backup/file_copy.hpp"
#include "daemon/commands/commands.hpp"
#include "daemon/salvage/journal_salvage.hpp"
#include "os/files.hpp"

namespace rota::daemon {
namespace {

/// Holds the result for each folder, by its path below the instance's folder. The instance itself
/// has the empty path.
using SalvagedFolders = std::map<Path, Salvaged>;

void salvage_folder(const os::Folder& from, const os::Folder& to, const Path& place,
                    SalvagedFolders& all) {
  to.prepare();
  auto& salvaged = all[place];
  // A child that was lost before it could hand its records over has no journal.
  if (place.empty() || exists(from.journal())) salvaged = salvage_journal(from, to);
  backup::copy_values(from, to, [] {});
  for (const auto& file :
       {from.settings(), from.kept_options(), from.keys(), from.overhead(), from.child_info()}) {
    if (!exists(file)) continue;
    if (const auto bytes = os::try_read_file(file); bytes && actors::checked_content(*bytes)) {
      os::write_file(to.path() / file.filename(), *bytes);
    } else {
      salvaged.losses.push_back({"the file " + file.filename().string() + " cannot be read"});
    }
  }
  std::error_code missing;
  for (const auto& child : std::filesystem::directory_iterator{from.children(), missing}) {
    const auto name = child.path().filename();
    if (!child.is_directory()) continue;
    salvage_folder(os::Folder{child}, os::Folder{to.children() / name}, place / "children" / name,
                   all);
  }
  os::sync_folder(to.path());
}

void check_salvage_folders(const os::Folder& from, const os::Folder& to) {
  const auto old_path = printable(from.path().string());
  if (!exists(from.journal()) && !from.owner())
    throw InputError("there is no instance in " + old_path + ": name the damaged one with --dir");
  if (from.is_running())
    throw Error("the instance in " + old_path + " is running: `rota stop` it first");
  const auto within = weakly_canonical(to.path()).lexically_relative(canonical(from.path()));
  if (*within.begin() != "..")
    throw InputError("NEW-DIR must lie outside the damaged folder " + old_path);
  if (exists(to.path()) && (!is_directory(to.path()) || !is_empty(to.path())))
    throw InputError(printable(to.path().string()) + " is not empty: name a new folder");
}

void print_loss(const Path& place, const Loss& loss, bool as_json) {
  if (as_json) {
    using Line = nlohmann::ordered_json;
    const auto id = [](JobId job) { return job == JobId{} ? Line() : Line(raw(job)); };
    const Line line{{"dir", place.empty() ? "." : printable(place.string())},
                    {"first_job", id(loss.first)},
                    {"last_job", id(loss.last)},
                    {"problem", loss.problem}};
    cli::print(line.dump() + "\n");
    return;
  }
  if (!place.empty()) cli::print(printable(place.string()) + ": ");
  if (loss.last > loss.first) {
    cli::print(fmt::format("jobs {}-{}: ", raw(loss.first), raw(loss.last)));
  } else if (loss.first != JobId{}) {
    cli::print(fmt::format("job {}: ", raw(loss.first)));
  }
  cli::print(loss.problem + "\n");
}

}  // namespace

int salvage_command(const cli::Invocation& call) {
  const auto destination = call.destination();
  if (destination.access_file || !destination.at.empty())
    throw InputError("`rota salvage` reads a whole folder of this machine: give only --dir");
  if (call.operands[0].empty()) throw InputError("NEW-DIR is empty: name a new folder");
  const os::Folder from{destination.folder};
  const os::Folder to{call.operands[0]};
  check_salvage_folders(from, to);
  umask(S_IRWXG | S_IRWXO);
  SalvagedFolders all;
  try {
    salvage_folder(from, to, {}, all);
  } catch (const std::exception&) {
    // The copy is removed, because half a journal would start and would give out ids again.
    std::error_code missing;
    for (const auto& entry : std::filesystem::directory_iterator{to.path(), missing})
      os::remove_tree(entry);
    throw;
  }
  std::size_t losses = 0;
  for (const auto& [place, salvaged] : all) {
    for (const auto& loss : salvaged.losses) print_loss(place, loss, call.json());
    losses += salvaged.losses.size();
  }
  cli::flush_output();
  if (from.own_worker())
    cli::warn("the old folder's worker still runs, perhaps with tasks: `rota stop` there ends it");
  cli::complain(fmt::format(
      "copied {}{}; `rota start --dir {}` goes on from there", counted(all[{}].jobs, "job"),
      losses == 0 ? ", and nothing was lost" : "", printable(to.path().string())));
  return 0;
}

}  // namespace rota::daemon
