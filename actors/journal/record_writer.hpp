#pragma once

#include "actors/journal/blobs.hpp"
#include "actors/journal/meta.hpp"

namespace rota::actors {

/// Turns the queue's records into rows of the journal's tables. A new kind of record that only
/// needs storing needs only a `write` here. Each call needs an open transaction.
class RecordWriter {
 public:
  RecordWriter(Database& database, Blobs& blobs, MetaTable& meta)
      : database_(database), blobs_(blobs), meta_(meta) {}

  void write(const record::Submission& submission);
  void write(const record::JobChanged& change);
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
  void write(const Totals& totals) { meta_.set_totals(totals); }

 private:
  Database& database_;
  Blobs& blobs_;
  MetaTable& meta_;
};

}  // namespace rota::actors
