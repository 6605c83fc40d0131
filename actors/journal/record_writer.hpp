#pragma once

#include <span>

#include "actors/journal/blobs.hpp"
#include "actors/journal/meta.hpp"

namespace rota::actors {

/// The tasks of one row of `ends` have all ended within this long before the row's time.
inline constexpr Duration span_of_an_end = std::chrono::milliseconds{10};

/// Turns the queue's records into rows of the journal's tables. A new kind of record that only
/// needs storing needs only a `write` here. Each call needs an open transaction.
///
/// A job's state and a short attempt change several times within one transaction. So the writer
/// holds those rows back until `flush`, and then writes only the last version of each. It also
/// gives adjacent tasks that have completed at nearly the same time one row of `ends`.
class RecordWriter {
 public:
  RecordWriter(Database& database, Blobs& blobs, MetaTable& meta)
      : database_(database), blobs_(blobs), meta_(meta) {}

  void write(const record::Submission& submission);
  void write(const record::JobChanged& change) { jobs_.insert_or_assign(change.job, change); }
  void write(const record::OptionsChanged& change);
  void write(const record::AttemptChanged& change);
  void write(const record::TasksEnded& ended);
  void write(const record::TasksReopened& reopened);
  void write(const WorkerInfo& worker);
  void write(const record::WorkerLeft& left);
  void write(const record::WorkerNoted& change) { meta_.set_worker_note(change.name, change.note); }
  void write(const record::CategoryChanged& change) {
    meta_.set_category(change.name, change.category);
  }
  void write(const record::GroupCharged& change) { groups_[change.name] = change.use; }
  void write(const Totals& totals) { meta_.set_totals(totals); }

  /// Writes the rows that are held back. Call it before they are read or committed.
  void flush() {
    if (!jobs_.empty()) flush_jobs();
    if (!attempts_.empty()) flush_attempts();
    if (!completions_.empty()) flush_completions();
    for (const auto& [name, use] : std::exchange(groups_, {})) meta_.set_group(name, use);
  }
  /// Forgets those rows, because their transaction has been rolled back.
  void discard();

 private:
  struct HeldAttempt {
    TaskId task;
    std::uint32_t number = 0;
    bool has_succeeded = false;
    std::uint32_t failures = 0;
    std::uint32_t losses = 0;
    /// The encoded attempt lies there in `details_`. A length of 0 deletes the row.
    std::size_t start = 0;
    std::size_t length = 0;
  };

  void flush_jobs();
  void flush_attempts();
  void flush_completions();
  void insert(std::span<const HeldAttempt> rows, std::string_view details);
  void insert(const record::TasksEnded& ended);

  Database& database_;
  Blobs& blobs_;
  MetaTable& meta_;
  std::map<JobId, record::JobChanged> jobs_;
  std::vector<HeldAttempt> attempts_;
  std::string details_;
  std::vector<record::TasksEnded> completions_;
  UseByGroup groups_;
};

}  // namespace rota::actors
