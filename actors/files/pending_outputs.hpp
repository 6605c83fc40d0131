#pragma once

#include <deque>
#include <set>

#include "actors/files/contents.hpp"
#include "actors/files/log_deliveries.hpp"
#include "actors/files/output_owners.hpp"

namespace rota::actors {

/// An attempt's outputs on their way to their places. Each is built under a hidden name on the same
/// file system, and renamed once all are whole and durable. What is not renamed is removed.
class PendingOutputs {
 public:
  /// Makes every file, empty. `ledger` gets a link to each draft, for `remove_leftovers`.
  PendingOutputs(const Upload& first_step, Path ledger);

  /// From any number of threads.
  void write(const Upload::Piece& piece) const;
  void make_durable() const;
  /// Adds the folders that must then be made durable. A second call does nothing. Throws `refused`
  /// trouble, before anything is in place, if a result would change another task's.
  void put_in_place(OutputOwners& owners, const LogDeliveries& logs,
                    std::set<Path>& changed_folders);

  /// Those of a process that was killed.
  static void remove_leftovers(const Path& ledger);

 private:
  using Kind = Upload::Output::Kind;
  /// Removes itself.
  struct Draft {
    Draft(Path draft, Path note) : path(std::move(draft)), ledger_entry(std::move(note)) {}
    Draft(const Draft&) = delete;
    Draft& operator=(const Draft&) = delete;
    ~Draft();

    Path path;
    Path ledger_entry;
    Path target;
    Kind kind = Kind::result;
    OutputFile log;
    std::uint64_t log_id = 0;
  };
  struct File {
    Path draft;
    Path target;
    std::int64_t bytes = 0;
    mode_t mode = 0;
    Kind kind = Kind::result;
  };

  void add(const Upload::Output& output, mode_t umask);
  void check_targets(const Upload::Output& output, const Path& target);
  void claim_results(OutputOwners& owners) const;
  void keep_unfinished(const Draft& draft, OutputOwners& owners,
                       std::set<Path>& changed_folders) const;
  void make_folders(const Path& folder, mode_t umask);

  Path ledger_;
  FileWriter writer_;
  std::deque<Draft> drafts_;
  std::map<Path, Kind> targets_;  ///< Of the outputs that are files.
  std::vector<File> files_;
  std::vector<Path> folders_;  ///< Those that have new entries before any rename.
  bool is_in_place_ = false;
};

}  // namespace rota::actors
