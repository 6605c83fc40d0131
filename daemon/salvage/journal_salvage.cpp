#include "daemon/salvage/journal_salvage.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "actors/journal/output_store.hpp"
#include "actors/journal/unreported.hpp"
#include "core/model/text.hpp"
#include "daemon/salvage/damaged_journal.hpp"
#include "os/system.hpp"

namespace rota::daemon {
namespace {

/// Holds the records of how one job's tasks have ended, and knows which tasks are still open.
class JobEnds {
 public:
  JobEnds(const std::vector<actors::Store::End>& ends, Position tasks) : open_(0, tasks) {
    for (const auto& end : ends) add(end);
  }

  void add(const actors::Store::End& end) {
    ends_.push_back(end);
    open_.erase(end.tasks);
    counts_[end.state] += static_cast<std::int32_t>(end.tasks.end - end.tasks.begin);
  }
  void end_the_rest(State state, Reason reason) {
    const auto rest = open_;
    for (const auto& range : rest.ranges())
      add({.tasks = range, .state = state, .reason = reason, .time = os::wall_now()});
  }
  bool agree_with(const JobCounts& stored) const {
    return std::ranges::all_of(all_states, [&](State state) {
      return !has_ended(state) || counts_[state] == stored[state];
    });
  }

  const std::vector<actors::Store::End>& all() const { return ends_; }
  const TaskSet& open() const { return open_; }
  const JobCounts& counts() const { return counts_; }

 private:
  std::vector<actors::Store::End> ends_;
  TaskSet open_;
  JobCounts counts_;
};

/// Rebuilds lost records of ended tasks, where the attempts or the job's counts leave no doubt.
void restore_ends(JobEnds& ends, const JobCounts& stored,
                  const std::vector<record::AttemptChanged>& attempts) {
  if (ends.agree_with(stored)) return;
  for (const auto& [task, row, history] : attempts) {
    if (row.result && row.result->succeeded() && ends.open().contains(task.position) &&
        ends.counts()[State::completed] < stored[State::completed])
      ends.add({.tasks = {task.position, task.position + 1},
                .state = State::completed,
                .time = row.result->end});
  }
  for (const auto state : all_states) {
    if (has_ended(state) &&
        std::cmp_equal(stored[state] - ends.counts()[state], ends.open().size()))
      ends.end_the_rest(state, state == State::completed ? Reason::none : Reason::damaged);
  }
}

/// Copies one journal, job by job, and notes each loss.
class JournalSalvage {
 public:
  JournalSalvage(const os::Folder& from, const os::Folder& to)
      : from_(from),
        old_(from.journal(), to.path() / "salvaging"),
        old_packs_(from.output()),
        store_(to.journal()),
        output_(store_, to.output(), unlimited) {}

  Salvaged run() {
    const auto stored = old_.high_water();
    auto acknowledged = actors::HighWaterFile{from_}.read();
    acknowledged.epoch =
        std::max(acknowledged.epoch, from_.owner().value_or(os::Folder::Owner{}).epoch);
    if (const auto loss = stored ? actors::describe_loss(*stored, acknowledged) : std::nullopt) {
      result_.losses.push_back({"the journal's end: " + *loss});
      lacks_its_end_ = true;
    }
    reached_ = {
        .next_job = std::max(acknowledged.next_job, stored.value_or(actors::HighWater{}).next_job),
        .epoch = std::max(acknowledged.epoch, stored.value_or(actors::HighWater{}).epoch)};
    const bool knows_the_last_id = stored || acknowledged.next_job > JobId{1};

    old_.for_each_job(
        knows_the_last_id ? reached_.next_job : past_any_id,
        [&](actors::Store::JobRow job) { copy_job(std::move(job)); },
        [&](JobId first, JobId last) { copy_remains(first, last); });
    if (!knows_the_last_id) skip_ids();
    if (!old_.copy_side_tables(store_))
      result_.losses.push_back({"learned sizes, or results for the parent, may be missing"});
    store_.write(totals_);
    store_.raise_to(reached_);
    commit();
    return std::move(result_);
  }

 private:
  /// The search for jobs ends here if the last id is not known.
  static constexpr JobId past_any_id{std::uint64_t{1} << 40U};

  /// Notes a problem of one job. Consecutive jobs with the same problem share one entry.
  void note_loss(JobId job, std::string problem) {
    auto& losses = result_.losses;
    if (!losses.empty() && losses.back().problem == problem &&
        raw(losses.back().last) + 1 == raw(job)) {
      losses.back().last = job;
    } else {
      losses.push_back({.problem = std::move(problem), .first = job, .last = job});
    }
  }

  void commit() {
    output_.before_commit();
    store_.commit();
    output_.after_commit();
  }

  /// Leaves a wide gap in the ids, because later jobs may have been lost or purged and nothing says
  /// how many.
  void skip_ids() {
    constexpr std::uint64_t margin = 1'000'000;
    reached_.next_job = JobId{raw(reached_.next_job) + margin};
    reached_.epoch += margin;
    result_.losses.push_back(
        {fmt::format("the last id that was given out cannot be read, so ids go on from {}",
                     raw(reached_.next_job))});
  }

  /// Copies the results and the output of jobs whose own rows cannot be read.
  void copy_remains(JobId first, JobId last) {
    result_.losses.push_back(
        {.problem = "cannot be read, unless purged before; only results and output are copied",
         .first = first,
         .last = last});
    constexpr int most_without_remains = 1000;
    int without_remains = 0;
    for (auto id = raw(first); id <= raw(last) && without_remains < most_without_remains; ++id) {
      const auto ends = old_.ends(JobId{id}, max_tasks_per_job);
      without_remains = ends.empty() ? without_remains + 1 : 0;
      if (ends.empty()) continue;
      auto job = actors::Store::JobRow::stand_in(JobId{id}, ends.back().tasks.end);
      job.counts = JobEnds{ends, ends.back().tasks.end}.counts();
      job.submitted = ends.front().time;
      copy_job(std::move(job), /*is_loss_noted=*/true);
    }
  }

  void copy_job(actors::Store::JobRow job, bool is_loss_noted = false) {
    auto program = old_.program_of(job);
    const bool can_run = !job.damaged && program.environment &&
                         (job.table == 0 || program.table || program.arguments);
    if (!can_run) {
      // A missing environment keeps the job marked as damaged in the new journal.
      program.environment = nullptr;
      if (!is_loss_noted)
        note_loss(job.id, "the command, options, environment or items cannot be read");
    }
    const auto tasks = job.options->indices.tasks();
    auto attempts = old_.attempts(job.id, tasks);
    JobEnds ends{old_.ends(job.id, tasks), tasks};
    restore_ends(ends, job.counts, attempts.rows);

    // A task with `--no-requeue` must not start twice, and the record of its start may be lost.
    const bool may_have_started = lacks_its_end_ && !job.options->requeue;
    if (!can_run || may_have_started || !ends.agree_with(job.counts)) {
      fail_open_tasks(job, ends);
    } else if (!ends.open().empty()) {
      hold_if_prerequisite_is_lost(job, ends.open(), program);
    }

    store_.write(
        record::Submission{.first = job.id, .time = job.submitted, .jobs = {{job.name, program}}});
    store_.write(record::JobChanged{.job = job.id, .counts = job.counts, .flags = job.flags});
    for (const auto& end : ends.all()) {
      const record::TasksEnded ended{.job = job.id,
                                     .tasks = end.tasks,
                                     .state = end.state,
                                     .reason = end.reason,
                                     .time = end.time};
      store_.write(ended);
      // It is better to report a failure twice than never.
      actors::note_if_unreported(store_, ended);
    }
    copy_attempts(job, attempts, ends);
    totals_.add(job.counts, job.options->origin != nullptr);
    reached_.next_job = std::max(reached_.next_job, JobId{raw(job.id) + 1});

    constexpr std::int64_t jobs_in_a_commit = 20'000;
    if (++result_.jobs % jobs_in_a_commit != 0) return;
    commit();
    store_.database().begin();
  }

  void fail_open_tasks(actors::Store::JobRow& job, JobEnds& ends) {
    if (const auto open = ends.open().size(); open > 0) {
      note_loss(job.id,
                counted(open, "task") + " of unknown state, now failed with the reason `damaged`");
      in_doubt_.insert(job.id);
    }
    if (job.damaged) in_doubt_.insert(job.id);
    ends.end_the_rest(State::failed, Reason::damaged);
    job.counts = ends.counts();
    job.flags = {};
  }

  /// Holds the tasks that wait for a lost job. Nobody knows whether that dependency is met, so the
  /// user must decide.
  void hold_if_prerequisite_is_lost(actors::Store::JobRow& job, const TaskSet& open,
                                    Program& program) {
    if (job.options->dependencies.empty()) return;
    auto options = *job.options;
    JobId lost{};
    std::erase_if(options.dependencies, [&](const Dependency& dependency) {
      const auto id = dependency.on.job;
      const bool is_lost = in_doubt_.contains(id) || !store_.job(id);
      if (is_lost) lost = id;
      return is_lost;
    });
    if (lost == JobId{}) return;
    const auto newly_held = (job.flags.blocked & open) - job.flags.held;
    job.flags.held += newly_held;
    job.counts[State::pending] -= static_cast<std::int32_t>(newly_held.size());
    job.counts[State::held] += static_cast<std::int32_t>(newly_held.size());
    if (!job.flags.blocked.empty()) {
      note_loss(job.id, fmt::format("it waited for job {}, and is now held until `rota release {}`",
                                    raw(lost), raw(job.id)));
    }
    if (options.dependencies.empty()) job.flags.blocked = {};
    program.options = share(std::move(options));
  }

  void copy_attempts(const actors::Store::JobRow& job, DamagedJournal::Attempts& attempts,
                     const JobEnds& ends) {
    TaskSet lack_attempts;
    for (const auto& end : ends.all()) {
      if (!attempts.is_whole && end.state != State::cancelled) lack_attempts.insert(end.tasks);
    }
    TaskSet lack_output;
    for (auto& attempt : attempts.rows) {
      auto& row = attempt.row;
      const auto position = attempt.task.position;
      lack_attempts.erase(position);
      if (!copy_output(attempt)) lack_output.insert(position);
      if (!row.result && !ends.open().contains(position))
        row.result = RecordedResult{.outcome = Outcome::lost, .end = row.start};
      store_.write(attempt);
      reached_.epoch = std::max(reached_.epoch, raw(row.id) / raw(attempt_id(1, 0)));
    }
    if (!lack_attempts.empty())
      note_loss(job.id,
                "the attempts and output of " + tasks_text(job, lack_attempts) + " cannot be read");
    if (!lack_output.empty())
      note_loss(job.id,
                "some of the output of " + tasks_text(job, lack_output) + " cannot be read");
  }

  static std::string tasks_text(const actors::Store::JobRow& job, const TaskSet& tasks) {
    const auto& indices = job.options->indices;
    if (!indices.is_array()) return "the task";
    Indices named;
    tasks.for_each(
        [&](Position position) { named.append(indices.index_at(position).value_or(0), 1, 1); });
    return (tasks.size() == 1 ? "task " : "tasks ") + named.text();
  }

  /// Copies an attempt's output, and returns whether all of it could be read.
  bool copy_output(const record::AttemptChanged& attempt) {
    auto [chunks, is_whole] = old_.chunks(attempt.row);
    for (const auto& chunk : chunks) {
      std::string bytes;
      try {
        if (chunk.extent.length > 0) old_packs_.read(chunk.extent, chunk.checksum, bytes);
      } catch (const Error&) {
        is_whole = false;
        continue;
      }
      output_.add({.attempt = attempt.row.id,
                   .task = attempt.task,
                   .rank = chunk.rank,
                   .sequence = chunk.sequence,
                   .stream = chunk.stream,
                   .bytes = share(std::move(bytes))});
    }
    output_.on_attempt_ended(attempt.row.id);
    return is_whole;
  }

  const os::Folder& from_;
  DamagedJournal old_;
  actors::Packs old_packs_;
  actors::Store store_;
  actors::OutputStore output_;
  actors::HighWater reached_;   ///< The new journal goes on after this epoch and this id.
  bool lacks_its_end_ = false;  ///< The old journal has lost its latest commits.
  Totals totals_;
  std::set<JobId>
      in_doubt_;  ///< The tasks of these jobs may have ended otherwise than the copy says.
  Salvaged result_;
};

}  // namespace

Salvaged salvage_journal(const os::Folder& from, const os::Folder& to) {
  return JournalSalvage{from, to}.run();
}

}  // namespace rota::daemon
