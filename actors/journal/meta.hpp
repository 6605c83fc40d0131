#pragma once

#include "actors/journal/database.hpp"
#include "actors/journal/high_water.hpp"
#include "core/messages/journalling.hpp"
#include "core/model/worker_info.hpp"

namespace rota::actors {

/// Names the rows of a purged job that are yet to be deleted.
struct Leftover {
  JobId job{};
  bool output_only = false;
  Position from = 0;  ///< The output of the earlier tasks has gone.
  ROTA_FIELDS(job, output_only, from)
};

/// The journal's table `meta`, which holds the values that belong to the whole instance and not to
/// one job. Each setter needs an open transaction. A getter throws `Damage` if its value has
/// changed.
class MetaTable {
 public:
  /// The key of what a category is known to need is this prefix, and then the category's name.
  static constexpr std::string_view category_prefix = "category:";
  /// The key of a worker's note is this prefix, and then the worker's name.
  static constexpr std::string_view worker_prefix = "worker:";
  /// The key of a group's use is this prefix, and then the group's name.
  static constexpr std::string_view group_prefix = "group:";
  /// The key of a job whose `--on-end` is due is this prefix, and then the job's id.
  static constexpr std::string_view due_command_prefix = "on-end:";
  static constexpr std::string_view backup_epoch_key = "backup-epoch";

  explicit MetaTable(Database& database) : database_(database) {}

  /// Returns the bytes that are stored under the key, if there are any.
  std::optional<std::string> find(std::string_view key);
  void set(std::string_view key, const std::string& bytes);

  JobId next_job();
  void set_next_job(JobId id);
  HighWater high_water();
  void set_commits(std::uint64_t commits);
  void set_epoch(std::uint64_t epoch);
  /// If the journal comes from a backup, this is the epoch in which that was taken. Else it is 0.
  std::uint64_t backup_epoch();
  void set_backup_epoch(std::uint64_t epoch);

  Totals totals();
  void set_totals(const Totals& totals);

  /// Leaves out each category that cannot be read, since the queue can learn it again.
  std::map<std::string, Category> categories();
  /// Stores the category, or forgets it if it is unset.
  void set_category(const std::string& name, const std::optional<Category>& category);
  /// Leaves out each group that cannot be read, since no job depends on it.
  UseByGroup groups();
  void set_group(const std::string& name, const GroupUse& use);
  /// Fails if a note cannot be read, since a drain must not be forgotten.
  std::map<std::string, WorkerNote> worker_notes();
  void set_worker_note(const std::string& name, const std::optional<WorkerNote>& note);
  /// Returns some jobs whose `--on-end` command has yet to start, with the states of their tasks.
  std::map<JobId, JobCounts> first_due_commands(std::size_t most);
  void set_due_command(JobId job, const std::optional<JobCounts>& tasks);

  /// This is set, though it may be empty, from a purge until its room has been given back.
  std::optional<std::vector<Leftover>> leftovers();
  void set_leftovers(const std::optional<std::vector<Leftover>>& leftovers);

 private:
  template <class T>
  T value_or(std::string_view key, T otherwise);
  /// Returns the sound values whose keys begin with the prefix, by the rest of their keys.
  template <class Map>
  Map readable_with(std::string_view prefix);
  template <class T>
  void set_or_erase(const std::string& key, const std::optional<T>& value);
  [[noreturn]] void fail_to_read(std::string_view key) const;

  Database& database_;
  /// Only a child has tasks of portions, so other instances save the write of that total.
  bool has_had_portions_ = false;
};

}  // namespace rota::actors
