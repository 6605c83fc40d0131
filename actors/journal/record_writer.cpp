#include "actors/journal/record_writer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "actors/journal/schema.hpp"
#include "transport/codec.hpp"

namespace rota::actors {
namespace {

std::string statement_for_attempts(std::size_t rows) {
  constexpr std::size_t columns = 7;
  std::string sql = "INSERT OR REPLACE INTO attempts VALUES";
  for (std::size_t row = 0; row < rows; ++row) {
    std::string values;
    for (std::size_t column = 1; column <= columns; ++column)
      values += fmt::format("{}?{}", column == 1 ? "" : ", ", row * columns + column);
    sql += fmt::format("{0}({1}, checksum_of({1}))", row == 0 ? "" : ", ", values);
  }
  return sql;
}

}  // namespace

void RecordWriter::write(const record::Submission& submission) {
  // The jobs of one submission often share their parts, so each part is encoded only once.
  std::map<const void*, std::int64_t> blob_ids{{nullptr, 0}};
  const auto id_of = [&](const auto& shared) {
    const auto [entry, is_new] = blob_ids.try_emplace(shared.get());
    if (is_new) entry->second = blobs_.store(transport::encode(*shared));
    return entry->second;
  };
  if (!submission.token.empty()) {
    database_.run("INSERT INTO submissions VALUES(?1, ?2, ?3, checksum_of(?1, ?2, ?3))",
                  submission.token, submission.first, submission.time);
  }
  auto id = raw(submission.first);
  for (const auto& [name, program] : submission.jobs) {
    const auto& options = *program.options;
    database_.run(
        "INSERT INTO jobs VALUES(?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, 1, "
        "checksum_of(?1, ?2, ?3, ?4, ?5, ?6, ?7), checksum_of(?1, ?8, ?9, 1))",
        id, name, program.command, id_of(program.options), id_of(program.environment),
        program.arguments ? id_of(program.arguments) : id_of(program.table), submission.time,
        transport::encode(first_counts(options)), transport::encode(first_flags(options)));
    for (const auto& dependency : options.dependencies) {
      database_.run("INSERT OR IGNORE INTO dependencies VALUES(?1, ?2, checksum_of(?1, ?2))",
                    dependency.on.job, id);
    }
    ++id;
  }
  meta_.set_next_job(JobId{id});
}

void RecordWriter::flush_jobs() {
  for (const auto& [id, change] : std::exchange(jobs_, {})) {
    database_.run(
        "UPDATE jobs SET counts = ?1, flags = ?2, unfinished = ?3, "
        "state_checksum = checksum_of(id, ?1, ?2, ?3) WHERE id = ?4",
        transport::encode(change.counts), transport::encode(change.flags),
        change.counts.unfinished() > 0, id);
  }
}

void RecordWriter::discard() {
  jobs_.clear();
  attempts_.clear();
  details_.clear();
  completions_.clear();
  groups_.clear();
}

void RecordWriter::write(const record::OptionsChanged& change) {
  database_.run("UPDATE jobs SET options = ?1, " UPDATED_CHECKSUM(
                    JOB_PROGRAM_COLUMNS,
                    "id, name, command, ?1, environment, items, submitted") "WHERE id = ?2",
                blobs_.store(transport::encode(*change.options)), change.job);
}

void RecordWriter::write(const record::AttemptChanged& change) {
  const auto& [task, row, history] = change;
  const auto start = details_.size();
  if (!row.result || row.result->outcome != Outcome::unstarted)
    transport::Encoder{details_}.put(row);
  attempts_.push_back({.task = task,
                       .number = row.number,
                       .has_succeeded = row.result && row.result->succeeded(),
                       .failures = history.failures,
                       .losses = history.losses,
                       .start = start,
                       .length = details_.size() - start});
}

void RecordWriter::flush_attempts() {
  const auto key = [](const HeldAttempt& row) { return std::pair{row.task, row.number}; };
  auto rows = std::exchange(attempts_, {});
  const auto details = std::exchange(details_, {});
  std::ranges::stable_sort(rows, {}, key);
  std::vector<HeldAttempt> last_versions;
  for (auto row = rows.begin(); row != rows.end(); ++row) {
    if (row + 1 != rows.end() && key(row[1]) == key(*row)) continue;
    if (row->length > 0) {
      last_versions.push_back(*row);
    } else {
      database_.run("DELETE FROM attempts WHERE job = ? AND position = ? AND number = ?",
                    row->task.job, row->task.position, row->number);
    }
  }
  insert(last_versions, details);
}

// One statement for many rows spares SQLite its set-up, and its search from the root, for each.
void RecordWriter::insert(std::span<const HeldAttempt> rows, std::string_view details) {
  constexpr std::size_t many = 32;
  static const auto insert_one = statement_for_attempts(1);
  static const auto insert_many = statement_for_attempts(many);
  const auto values_of = [&](const HeldAttempt& row) {
    return std::tuple{row.task.job,
                      row.task.position,
                      row.number,
                      row.has_succeeded,
                      row.failures,
                      row.losses,
                      details.substr(row.start, row.length)};
  };
  while (!rows.empty()) {
    const auto count = rows.size() >= many ? many : 1;
    database_.run_on_rows((count == many ? insert_many : insert_one).c_str(), rows.first(count),
                          values_of);
    rows = rows.subspan(count);
  }
}

void RecordWriter::write(const record::TasksEnded& ended) {
  if (ended.state == State::completed) {
    completions_.push_back(ended);
  } else {
    insert(ended);
  }
}

void RecordWriter::flush_completions() {
  auto rows = std::exchange(completions_, {});
  std::ranges::sort(rows, {}, [](const auto& row) { return TaskId{row.job, row.tasks.begin}; });
  for (auto next = rows.begin(); next != rows.end();) {
    auto run = *next;
    for (auto earliest = run.time; ++next != rows.end();) {
      earliest = std::min(earliest, next->time);
      const auto latest = std::max(run.time, next->time);
      if (next->job != run.job || next->tasks.begin != run.tasks.end ||
          latest - earliest > span_of_an_end)
        break;
      run.tasks.end = next->tasks.end;
      run.time = latest;
    }
    insert(run);
  }
}

void RecordWriter::insert(const record::TasksEnded& ended) {
  database_.run(
      "INSERT OR REPLACE INTO ends VALUES(?1, ?2, ?3, ?4, ?5, ?6, "
      "checksum_of(?1, ?2, ?3, ?4, ?5, ?6))",
      ended.job, ended.tasks.begin, ended.tasks.end, ended.state, ended.reason, ended.time);
}

void RecordWriter::write(const record::TasksReopened& reopened) {
  flush();
  const auto job = reopened.job;
  for (const auto& range : reopened.tasks.ranges()) {
    // If a row reaches past the end of the range, that part becomes a row of its own.
    database_.run(
        "INSERT INTO ends SELECT job, ?2, past, state, reason, time, "
        "checksum_of(job, ?2, past, state, reason, time) FROM "
        "(SELECT * FROM ends WHERE job = ?1 AND first < ?2 ORDER BY first DESC LIMIT 1) "
        "WHERE past > ?2",
        job, range.end);
    // If a row begins before the range, it is cut short.
    // clang-format off
    database_.run(
        "UPDATE ends SET past = min(past, ?2), "
        UPDATED_CHECKSUM(END_COLUMNS, "job, first, min(past, ?2), state, reason, time")
        "WHERE job = ?1 AND first = (SELECT max(first) FROM ends WHERE job = ?1 AND first < ?2)",
        job, range.begin);
    database_.run("DELETE FROM ends WHERE job = ? AND first >= ? AND first < ?",
                  job, range.begin, range.end);
    database_.run(
        "UPDATE attempts SET failures = 0, losses = 0, "
        UPDATED_CHECKSUM(ATTEMPT_COLUMNS, "job, position, number, succeeded, 0, 0, details")
        "WHERE job = ? AND position >= ? AND position < ?",
        job, range.begin, range.end);
    // clang-format on
  }
}

void RecordWriter::write(const WorkerInfo& worker) {
  database_.run("INSERT OR REPLACE INTO workers VALUES(?1, ?2, checksum_of(?1, ?2))", worker.id,
                transport::encode(worker));
}

void RecordWriter::write(const record::WorkerLeft& left) {
  database_.run("DELETE FROM workers WHERE id = ?", left.worker);
}

}  // namespace rota::actors
