#pragma once

#include <deque>
#include <set>

#include "actors/files/contents.hpp"
#include "actors/files/log_deliveries.hpp"
#include "actors/files/output_owners.hpp"
#include "actors/files/saved_outputs.hpp"

namespace rota::actors {

/// Holds an attempt's outputs while they arrive. Each output is built under a hidden name on the
/// file system of its target, and is renamed once all of them are whole and durable. Whatever has
/// not been renamed is removed with this object.
class PendingOutputs {
 public:
  /// Creates every file, empty. `links_folder` gets a link to each hidden name, which
  /// `remove_leftovers` follows after a crash.
  PendingOutputs(const Upload& first_step, Path links_folder);

  /// Any number of threads may call this at once.
  void write(const Upload::Piece& piece) const;
  void make_durable() const;
  /// Renames the outputs, and adds to `changed_folders` the folders that the caller must then
  /// flush. A second call does nothing. If a result would replace another task's, it throws a
  /// `refused` `TransferError` before anything is in place.
  void put_in_place(OutputOwners& owners, const LogDeliveries& logs, SavedOutputs& saved,
                    std::set<Path>& changed_folders);

  /// Removes the partial outputs of a server that was killed.
  static void remove_leftovers(const Path& links_folder);

 private:
  using Kind = Upload::Output::Kind;
  /// Owns one output under its hidden name, and removes it when it is destroyed.
  struct PartialOutput {
    PartialOutput(Path hidden, Path link_to_it)
        : path(std::move(hidden)), link(std::move(link_to_it)) {}
    PartialOutput(const PartialOutput&) = delete;
    PartialOutput& operator=(const PartialOutput&) = delete;
    ~PartialOutput();

    Path path;
    Path link;
    Path target;
    Kind kind = Kind::result;
    OutputFile log;
    std::uint64_t log_id = 0;
    std::string name_in_sandbox;
  };
  struct File {
    Path partial;
    Path target;
    std::int64_t bytes = 0;
    mode_t mode = 0;
    Kind kind = Kind::result;
  };

  void add(const Upload::Output& output, mode_t umask);
  void check_targets(const Upload::Output& output, const Path& target);
  void claim_results(OutputOwners& owners) const;
  /// Returns the path that the output has got.
  Path keep_unfinished(const PartialOutput& partial, OutputOwners& owners,
                       std::set<Path>& changed_folders) const;
  void make_folders(const Path& folder, mode_t umask);

  Path links_folder_;
  FileWriter writer_;
  std::uint64_t resume_key_;
  std::deque<PartialOutput> partials_;
  std::map<Path, Kind> targets_;  ///< It has the target of each file, to detect a clash.
  std::vector<File> files_;
  std::vector<Path> folders_;  ///< These got new entries before any rename.
  bool is_in_place_ = false;
};

}  // namespace rota::actors
