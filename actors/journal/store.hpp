#pragma once

#include <map>

#include "actors/journal/blobs.hpp"
#include "actors/journal/database.hpp"
#include "actors/journal/high_water.hpp"
#include "core/messages/journalling.hpp"

namespace rota::actors {

/// The journal's tables: writes the queue's records, and reads jobs back.
class Store {
 public:
  /// A job's own row.
  struct JobRow {
    JobId id{};
    std::string name;
    Words command;
    Shared<JobOptions> options;
    std::int64_t environment = 0;  ///< A blob, like `table`; 0 for none.
    std::int64_t table = 0;
    TimePoint submitted{};
    JobCounts counts;
    JobFlags flags;
    bool damaged = false;  ///< What could not be read has a stand-in.

    /// A damaged job of that many tasks, of which nothing else is known.
    static JobRow stand_in(JobId id, std::int64_t tasks);
  };

  struct End {
    TaskSet::Range tasks;
    State state = State::completed;
    Reason reason = Reason::none;
    TimePoint time{};
  };

  /// Makes the tables if the file is new. Refuses a newer format.
  explicit Store(const Path& file);
  Database& database() { return database_; }
  /// From now on a blob on a broken page only marks its jobs as damaged, and throws nothing.
  void pass_over_broken_blobs() { blobs_.pass_over_broken_pages(); }

  /// How far the journal has come.
  HighWater high_water();
  /// Needs an open transaction. No id below these is then given out again.
  void raise_to(const HighWater& reached);
  /// Reads all that is unfinished, and durably begins the next epoch.
  Recovery recover();
  /// Commits the open transaction, if there is one, and counts it.
  void commit();
  std::uint64_t commits() const { return commits_; }
  void roll_back();
  /// Removes what no job uses any more, and shrinks the files.
  void reclaim();
  Totals totals();
  /// The outbox's rows after that one, up to a page.
  Collected read_outbox(std::uint64_t after);
  void fill(Lookup& lookup);

  // These need an open transaction.
  void write(const record::Submission& submission);
  void write(const record::JobChanged& change);
  void write(const record::OptionsChanged& change);
  void write(const record::AttemptChanged& change);
  void write(const record::TasksEnded& ended);
  void write(const record::TasksReopened& reopened);
  void write(const WorkerInfo& worker);
  void write(const record::WorkerLeft& left);
  void write(const SetSlices& shape);
  void write(const record::CategoryChanged& change);
  void write(const PortionNews& news);
  /// The row at that place stays, so that no place is given out twice.
  void trim_outbox(std::uint64_t collected);
  void write(const Totals& totals);
  void set_meta(std::string_view key, const std::string& value);

  std::optional<std::string> meta_bytes(std::string_view key);
  std::optional<JobRow> job(JobId id);
  /// The first job from `from` on.
  std::optional<JobRow> next_job(JobId from, bool only_unfinished);
  /// Summed over the jobs from `first` to `last`.
  Counts count_tasks(JobId first, JobId last);
  JobId next_id();
  Shared<Table> table_of(const JobRow& job);
  /// Those that overlap the range, in order, cut to it.
  std::vector<End> ends(JobId job, TaskSet::Range range);
  std::vector<AttemptRow> attempts(const TaskId& task);
  /// A part that cannot be read is null.
  Program program_of(const JobRow& job);

  /// The keys in `meta` that begin with this hold what a category is known to need.
  static constexpr std::string_view category_prefix = "category:";

 private:
  std::optional<JobRow> read_job(Database::Rows& rows);
  /// Of a job whose counts cannot be read.
  JobCounts count_from_ends(const JobRow& job);
  StoredJob load(JobRow row);
  void add_prerequisites(std::map<JobId, StoredJob>& jobs);

  template <class T>
  T meta(std::string_view key, T otherwise);

  Database database_;
  std::uint64_t commits_ = 0;
  bool counts_borrowed_ = false;
  Blobs blobs_{database_};
};

}  // namespace rota::actors
