#include "actors/tree/child_folders.hpp"

#include <fmt/format.h>

#include "actors/journal/checksum.hpp"
#include "core/model/errors.hpp"
#include "os/files.hpp"
#include "os/system.hpp"
#include "transport/codec.hpp"

namespace rota::actors {
namespace {

namespace fs = std::filesystem;

void move_folder(const Path& from, const Path& to) {
  fs::rename(from, to);
  os::sync_folder(to.parent_path());
}

/// Moves the queue that the child is to resume into its folder, if there is one.
void resume_queue(const os::Folder& parent, const ChildRow& child) {
  const auto others = children_in(parent);
  const auto earlier =
      std::ranges::find_if(others.rbegin(), others.rend(), [&](const ChildInfo& other) {
        return other.job.name == child.name && other.has_command == false;
      });
  if (earlier != others.rend())
    move_folder(parent.child(earlier->job.id).path(), parent.child(child.job).path());
}

}  // namespace

void prepare_child_folder(const Site& parent, const Path& root_folder, const ChildRow& child) {
  const os::Folder above{parent.folder};
  const auto folder = above.child(child.job);
  const auto* nesting = child.nesting.get();
  if (nesting != nullptr && !nesting->has_command && !exists(folder.path()))
    resume_queue(above, child);
  auto found = ChildInfo::read(folder);
  if (found && nesting != nullptr && nesting->has_command && found->job.run != child.run) {
    const auto aside = Path{folder.path()} += fmt::format(".run-{}", found->job.run);
    fs::remove_all(aside);
    move_folder(folder.path(), aside);
    found.reset();
  }
  if (!found && nesting == nullptr) throw Error("its folder is missing");

  // A folder that an earlier release has written, or that somebody has copied, may have no locks.
  fs::create_directories(folder.locks());
  auto info = found.value_or(ChildInfo{});
  if (nesting != nullptr) {
    const bool is_new_job = !found || found->job.id != child.job;
    if (is_new_job && (!nesting->keeps_preset || !exists(folder.settings())))
      os::write_file(folder.settings(), with_checksum(transport::encode(nesting->choice)));
    if (found && is_new_job) info.earlier_jobs.push_back(found->job.id);
    std::erase(info.earlier_jobs, child.job);
    info.job = {child.job, child.name, child.preset, child.request};
    info.path = path_below(parent.path, child.name);
    info.has_command = nesting->has_command;
    info.elasticity = nesting->elasticity;
    info.has_policy_on_worker = nesting->has_policy_on_worker;
  }
  info.job.run = child.run;
  info.parent_folder = parent.folder;
  info.root_folder = root_folder;
  info.parent = parent.instance;
  if (info == found) return;
  info.write(folder);
  // The child's own start makes the names in its folder durable, but not the way to that folder.
  if (found) return;
  os::sync_folder(above.children());
  os::sync_folder(above.path());
}

void upgrade_child_folders(const os::Folder& folder, Store& store) {
  for (auto& child : children_in(folder)) {
    const auto job = child.has_command ? std::nullopt : store.job(child.job.id);
    if (!job || !job->options || !job->options->child) continue;
    child.has_command = job->options->child->has_command;
    child.write(folder.child(child.job.id));
  }
}

void await_exit(const os::Folder& child) {
  os::wait_until([&] { return !child.is_running(); }, std::chrono::seconds{2});
}

std::int64_t unfinished_tasks_in(const os::Folder& child) {
  if (!exists(child.journal())) return 0;
  await_exit(child);
  try {
    Store store{child.journal()};
    const auto totals = store.meta().totals();
    // The parent has taken back the tasks of portions.
    auto tasks = totals.all.unfinished() - totals.in_portions.unfinished();
    for (const auto& inner : children_in(child)) {
      const auto job = store.job(inner.job.id);
      // A child that only waits for jobs is no work in itself.
      if (job && inner.has_command == false) tasks -= job->counts.unfinished();
      tasks += unfinished_tasks_in(child.child(inner.job.id));
    }
    return tasks;
  } catch (const Error&) {
    return 1;  // A journal that cannot be read may hold anything.
  }
}

}  // namespace rota::actors
