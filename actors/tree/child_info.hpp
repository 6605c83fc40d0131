#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/messages/nesting.hpp"
#include "os/folder.hpp"

namespace rota::actors {

/// The content of the file `child`, which marks a folder as a child's. The parent writes it before
/// it starts the child's scheduler. It is stored, so new members go at its end.
struct ChildInfo {
  /// Describes the job that has used the queue last.
  struct Job {
    JobId id{};
    std::string name;
    std::string preset;
    Request request;
    std::uint32_t run = 0;

    bool operator==(const Job&) const = default;
    ROTA_FIELDS(id, name, preset, request, run)
  };

  Job job;
  std::string path;
  std::string parent_folder;
  std::string root_folder;
  bool unused = false;  ///< This keeps the places of the other members.
  /// This is unset in a folder of an earlier release, until `upgrade_child_folders` has seen it.
  std::optional<bool> has_command;
  std::vector<JobId> earlier_jobs;  ///< These jobs of the same name have used the queue before.
  std::optional<Elasticity> elasticity;
  InstanceId parent{};
  bool has_policy_on_worker = false;

  ChildId id() const { return {job.id, job.run}; }
  /// Returns what a listing shows of the child once it has ended.
  ChildRow row() const;

  /// Returns nothing if the file is missing or damaged.
  static std::optional<ChildInfo> read(const os::Folder& folder);
  void write(const os::Folder& folder) const;

  bool operator==(const ChildInfo&) const = default;
  ROTA_FIELDS(job, path, parent_folder, root_folder, unused, has_command, earlier_jobs, elasticity,
              parent, has_policy_on_worker)
};

/// Returns the children that have a folder in this one, oldest first.
std::vector<ChildInfo> children_in(const os::Folder& folder);

}  // namespace rota::actors
