#include "daemon/backup/tree_copy.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <set>

#include "actors/journal/extents.hpp"
#include "actors/journal/schema.hpp"
#include "actors/journal/store.hpp"
#include "core/model/text.hpp"
#include "os/files.hpp"
#include "os/system.hpp"

namespace rota::daemon::backup {
namespace {

/// An instance is copied again for this long after the first disturbance.
constexpr Duration patience_with_disturbances = std::chrono::seconds{60};

struct CopiedJournal {
  JobId next_job{1};
  actors::ExtentsByPack output;
};

/// Checks a journal's copy, and marks it as a backup. This leaves it as one durable file.
CopiedJournal seal_copied_journal(const Path& file) {
  CopiedJournal copied;
  {
    actors::Store store{file};
    auto& database = store.database();
    actors::check_pages(database);
    const auto reached = store.high_water();
    database.begin();
    store.meta().set_backup_epoch(reached.epoch);
    database.commit();
    database.execute("PRAGMA wal_checkpoint(TRUNCATE)");
    copied = {.next_job = reached.next_job, .output = actors::used_extents(database)};
  }
  if (fsync(os::open_file(file, O_WRONLY).get()) != 0)
    os::throw_system_error("cannot write " + file.string());
  return copied;
}

/// Copies the output that the journal's copy refers to. Returns false if some of it is missing.
bool copy_used_output(const os::Folder& from, const os::Folder& to,
                      const actors::ExtentsByPack& used, const OnPiece& on_piece) {
  create_directory(to.output());
  bool is_whole = true;
  for (const auto& [pack, extents] : used) {
    const auto name = actors::Packs::file_name_of(pack);
    if (!copy_extents(from.output() / name, to.output() / name, extents, on_piece))
      is_whole = false;
  }
  os::sync_folder(to.output());
  return is_whole;
}

/// Copies the settings, the keys and whatever else lies beside the journal. It leaves out the logs,
/// and the files that say who runs the instance or how to reach it.
void copy_small_files(const os::Folder& from, const os::Folder& to, const OnPiece& on_piece) {
  static const std::set<Path> left_out{"access",  "instance", "is-backup",    "log",
                                       "log.old", "private",  "provision.log"};
  std::error_code gone;
  for (const auto& entry : std::filesystem::directory_iterator{from.path(), gone}) {
    const auto name = entry.path().filename();
    if (!entry.is_regular_file(gone) || left_out.contains(name) || name.extension() == ".new" ||
        name.stem() == from.journal().stem())
      continue;
    copy_whole_file(entry, to.path() / name, on_piece);
  }
}

}  // namespace

void TreeCopy::copy_subtree(const SourceFolder& from, const os::Folder& to) {
  const auto children = copy_instance(from, to);
  for (const auto& child : children) {
    const auto source = from.open_child(child);
    if (!source) continue;  // The child has been purged meanwhile.
    const os::Folder copy{to.children() / child.name};
    create_directories(copy.path());
    copy_subtree(*source, copy);
    if (source->is_gone()) {
      remove_all(copy.path());
      continue;
    }
    // If a later job has resumed the child, the file now names a job that the parent's copy lacks.
    if (child.child_file) os::write_file(copy.child_info(), *child.child_file);
    create_directory(copy.locks());
    os::sync_folder(copy.path());
  }
  if (exists(to.children())) os::sync_folder(to.children());
}

std::vector<ChildEntry> TreeCopy::copy_instance(const SourceFolder& from, const os::Folder& to) {
  const auto subject = [&] { return "the instance in " + printable(from.path().string()); };
  std::vector<ChildEntry> children;
  auto give_up_at = endless;
  const auto try_once = [&] {
    check_signals_();
    try {
      children = try_to_copy_instance(from, to);
      return true;
    } catch (const Disturbed& disturbance) {
      if (os::awake_time() >= give_up_at)
        throw Error("cannot copy " + subject() + ": " + disturbance.what());
      give_up_at = std::min(give_up_at, os::awake_time() + patience_with_disturbances);
    } catch (const actors::Damage&) {
      throw Error("the journal of " + subject() +
                  " is damaged: `rota salvage NEW-DIR` copies what can be read of it");
    }
    for (const auto& entry : std::filesystem::directory_iterator{to.path()}) remove_all(entry);
    return false;
  };
  os::wait_until(try_once);
  return children;
}

std::vector<ChildEntry> TreeCopy::try_to_copy_instance(const SourceFolder& from,
                                                       const os::Folder& to) {
  const auto folder = from.folder();
  const auto children_before = from.list_children();
  const auto source = folder.is_running()
                          ? from_scheduler(from, destination_of(from), check_signals_)
                          : from_files(from, check_signals_);
  const bool has_journal = source->copy_to(to.journal());
  const auto children_after = from.list_children();
  const auto copied = has_journal ? seal_copied_journal(to.journal()) : CopiedJournal{};
  const bool has_all_output =
      copy_used_output(folder, to, copied.output, [&] { source->keep_output(); });
  copy_values(folder, to, [&] { source->keep_output(); });
  source->finish();
  copy_small_files(folder, to, check_signals_);

  if (!has_all_output && !from.is_gone())
    warn_("some output is missing from " + printable(from.path().string()) +
          ", and so from the backup");
  if (has_journal) ++instances_;
  if (&from == &root_) next_job_ = copied.next_job;
  return children_of_copy(children_before, children_after, copied.next_job);
}

client::Destination TreeCopy::destination_of(const SourceFolder& folder) const {
  client::Destination destination{.folder = root_.path()};
  for (const auto& part : folder.path().lexically_relative(destination.folder)) {
    if (const auto job = ChildEntry{.name = part}.job(); job != JobId{})
      destination = destination.below(job);
  }
  return destination;
}

}  // namespace rota::daemon::backup
