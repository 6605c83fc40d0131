#pragma once

#include "actors/journal/record_writer.hpp"
#include "core/model/assert.hpp"

namespace rota::actors {

/// An open journal. It owns the database and its transactions, and reads a job's rows back, each
/// tested against its checksum. `RecordWriter` writes those rows.
///
/// Invariant: what is cached in memory never outlives the rows that it came from.
class Store {
 public:
  /// A job's row in the table `jobs`.
  struct JobRow {
    JobId id{};
    std::string name;
    Words command;
    Shared<JobOptions> options;    ///< This is never null, even in a damaged job.
    std::int64_t environment = 0;  ///< This is the id of a blob, or 0 if there is none.
    std::int64_t table = 0;        ///< This is the blob of the items or arguments, or 0.
    WallTime submitted{};
    JobCounts counts;
    JobFlags flags;
    bool damaged = false;  ///< If this is set, each member that could not be read has a stand-in.

    /// Returns a damaged job of that many tasks, of which nothing else is known.
    static JobRow stand_in(JobId id, std::int64_t tasks);
  };

  /// A row of the table `ends`: a range of one job's tasks that ended together.
  struct End {
    TaskSet::Range tasks;
    State state = State::completed;
    Reason reason = Reason::none;
    /// The last of them ended then. A completed task has its own time in its attempt.
    WallTime time{};
  };

  static constexpr std::string_view category_prefix = MetaTable::category_prefix;

  /// Makes the tables if the file is new, or migrates them, and leaves that transaction open.
  /// Throws `Error` for a format that this Rota cannot read.
  explicit Store(const Path& file, Database::Use use = Database::Use::writing);

  Database& database() { return database_; }
  MetaTable& meta() { return meta_; }
  Blobs& blobs() { return blobs_; }
  /// From now on, a blob on a broken page only marks its jobs as damaged, and throws nothing.
  void pass_over_broken_blobs() { blobs_.pass_over_broken_pages(); }

  HighWater high_water() { return meta_.high_water(); }
  /// Makes sure that no job id or epoch below these is given out again. It needs an open
  /// transaction.
  void raise_to(const HighWater& reached);
  /// Commits the epoch after `reached`, together with any open migration.
  void begin_next_epoch(const HighWater& reached);
  /// Commits the open transaction, if there is one, and counts it.
  void commit();
  std::uint64_t commits() const { return commits_; }
  void roll_back();
  /// Writes the rows that `RecordWriter` holds back. A commit and this class's own readers do that
  /// themselves, but any other statement on a job's state or attempts needs this first.
  void flush() { writer_.flush(); }

  /// Writes one of the queue's records. It needs an open transaction.
  template <class Kind>
    requires requires(RecordWriter writer, const Kind& record) { writer.write(record); }
  void write(const Kind& record) {
    ROTA_ASSERT(database_.in_transaction());
    writer_.write(record);
  }
  void set_meta(std::string_view key, const std::string& bytes) { meta_.set(key, bytes); }

  std::optional<JobRow> job(JobId id);
  /// Returns the first job whose id is at least `from`.
  std::optional<JobRow> next_job(JobId from, bool only_unfinished);
  /// Returns the last job whose id is at most `from`.
  std::optional<JobRow> previous_job(JobId from);
  /// Counts the tasks of the jobs from `first` to `last`, both included.
  Counts count_tasks(JobId first, JobId last);
  /// Returns the ends that overlap the range, in order, and cut to fit it.
  std::vector<End> ends(JobId job, TaskSet::Range range);
  std::vector<AttemptRow> attempts(const TaskId& task);
  /// Returns the first `most` tasks of the range that have an attempt.
  TaskSet started_tasks(JobId job, TaskSet::Range range, std::uint32_t most);
  /// Returns a sweep's items, or null if the job has none or they cannot be read.
  Shared<Table> table_of(const JobRow& job);
  /// Returns the arguments of the job's calls, or null in the same cases.
  Shared<PayloadList> arguments_of(const JobRow& job);
  /// Returns what the job runs. A part that cannot be read is null.
  Program program_of(const JobRow& job);

 private:
  std::optional<JobRow> read_job(Database::Rows& rows);
  /// Works out the counts of a job whose own counts cannot be read.
  JobCounts count_from_ends(const JobRow& job);

  Database database_;
  Blobs blobs_{database_};
  MetaTable meta_{database_};
  RecordWriter writer_{database_, blobs_, meta_};
  std::uint64_t commits_ = 0;
};

/// Returns the ranges in which to look for those tasks. For a scattered set that is one range,
/// since a query for each of its pieces would cost more than the rows between them.
std::vector<TaskSet::Range> ranges_to_search(const TaskSet& tasks);

}  // namespace rota::actors
