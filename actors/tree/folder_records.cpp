#include "actors/tree/folder_records.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include "actors/files/value_store.hpp"
#include "actors/journal/call_results.hpp"
#include "actors/journal/checksum.hpp"
#include "actors/journal/last_alive.hpp"
#include "actors/journal/listing.hpp"
#include "actors/journal/output_reader.hpp"
#include "actors/journal/unreported.hpp"
#include "actors/metrics/accountant.hpp"
#include "actors/tree/child_folders.hpp"
#include "core/model/text.hpp"
#include "os/files.hpp"
#include "transport/codec.hpp"

namespace rota::actors {

FolderRecords::FolderRecords(const Path& folder, bool may_tasks_run)
    : folder_(folder), info_(ChildInfo::read(folder_)), may_tasks_run_(may_tasks_run) {}

FolderRecords::Stamps FolderRecords::journal_stamps() const {
  const auto stamp_of = [](const Path& file) {
    struct stat status {};
    stat(file.c_str(), &status);
    auto stamp = FileStamp::of(status);
    stamp.changed_ns = 0;  // SQLite sets the owner of a log that root opens.
    return stamp;
  };
  return {stamp_of(folder_.journal()), stamp_of(folder_.journal() += "-wal")};
}

Store& FolderRecords::store() {
  if (store_) return *store_;
  if (!exists(folder_.journal()))
    throw Error(path() + " has ended before its scheduler had ever started");
  await_exit(folder_);
  stamps_ = journal_stamps();
  return store_.emplace(folder_.journal(), Database::Use::only_reading);
}

Message FolderRecords::answer(const Message& request) {
  if (const auto* wanted = std::get_if<ReadValue>(&request))
    return read_value(folder_.values(), *wanted);
  if (is_one_of<Reported>(request)) return Done{};  // The records are never written.
  if (is_one_of<Expect>(request)) return Expected{};
  if (is_one_of<ListWorkers>(request)) return WorkerList{};
  if (is_one_of<GetOverview>(request)) return Overview{};
  if (is_one_of<GetLoad>(request)) return Load{};
  if (is_one_of<Stop>(request)) return Done{0, {path() + " has ended already"}};
  if (const auto* question = std::get_if<GetAccounts>(&request))
    return stored_accounts(folder_.overhead(), question->span);

  const auto check_unchanged = [this] {
    if (store_ && journal_stamps() != stamps_)
      throw Error("a scheduler has written the journal while it was read: try again");
  };
  try {
    auto reply = answer_from_journal(request);
    check_unchanged();
    return reply;
  } catch (const Damage&) {
    check_unchanged();
    throw;
  }
}

Message FolderRecords::answer_from_journal(const Message& request) {
  if (is_one_of<GetStatus>(request)) return status();
  if (const auto* wanted = std::get_if<ListTasks>(&request)) return list(*wanted);
  if (is_one_of<GetGroups>(request)) return Groups{.use = store().meta().groups()};
  if (is_one_of<ListUnreported>(request)) return list_unreported(store(), {});
  if (const auto* wanted = std::get_if<FetchResults>(&request))
    return fetch_results(store(), *wanted);
  if (const auto* wanted = std::get_if<AwaitResults>(&request)) {
    auto page = ended_calls(store(), *wanted, /*finds_missing=*/true);
    if (page.results.empty()) throw Error(path() + " has ended before the call did");
    return page;
  }
  if (const auto* wait = std::get_if<Wait>(&request)) {
    auto result = tally(store(), *wait);
    if (result.tasks.unfinished() == 0) return result;
    throw Error(fmt::format("{} has ended, with {} of those unfinished", path(),
                            counted(result.tasks.unfinished(), "task")));
  }
  if (const auto* question = std::get_if<Explain>(&request)) {
    Explanations answers;
    for (const auto& id : question->tasks) answers.list.push_back(explain(id));
    return answers;
  }
  if (const auto* wanted = std::get_if<ReadOutput>(&request)) {
    auto read = *wanted;
    // No more output will come, so there is nothing to wait for.
    read.follow = read.whole = read.unordered = read.interleaves = false;
    OutputStore output{store(), folder_.output(), unlimited};
    return read_output(store(), output, read);
  }
  const bool can_be_resumed = info_ && info_->has_command == false;
  throw Error(path() + " has ended, so its jobs and output can only be read" +
              (can_be_resumed ? ", until a child of the same name resumes its queue" : ""));
}

Status FolderRecords::status() {
  const auto stored = checked_content(os::try_read_file(folder_.settings()).value_or(""));
  const auto choice = transport::try_decode<Choice>(stored.value_or(""))
                          .value_or(Choice{info_ ? info_->job.preset : ""});
  const auto totals = store().meta().totals();
  return {.site = {.folder = folder_.path(),
                   .host = folder_.owner().value_or(os::Folder::Owner{}).host,
                   .path = path()},
          .settings = {choice.preset, choice.plugin},
          .phase = "ended",
          .tasks = as_they_stand(totals.all),
          .in_portions = as_they_stand(totals.in_portions)};
}

// A scheduler that was killed could not record that its tasks have gone with it.
template <class Count>
BasicCounts<Count> FolderRecords::as_they_stand(BasicCounts<Count> counts) const {
  if (!may_tasks_run_) counts[State::pending] += std::exchange(counts[State::running], 0);
  return counts;
}

TaskList FolderRecords::list(ListTasks request) {
  if (may_tasks_run_) return list_tasks(store(), request);
  auto& states = request.states;
  if (std::erase(states, State::running) > 0 && states.empty()) return {};
  if (std::ranges::count(states, State::pending) > 0) states.push_back(State::running);
  auto list = list_tasks(store(), request);
  const auto last_alive = LastAliveFile{folder_.locks() / "alive"}.read();
  for (auto& task : list.rows) {
    if (task.folded) task.folded = as_they_stand(*task.folded);
    if (task.state != State::running) continue;
    task.state = State::pending;
    auto& attempt = task.attempts.back();
    attempt.result = {.outcome = Outcome::lost, .end = std::max(attempt.start, last_alive)};
  }
  return list;
}

Explanation FolderRecords::explain(const JobRef& id) {
  const auto [job, tasks] = find_job(store(), id);
  const bool is_held = id.index ? job.flags.held.contains(tasks.front())
                                : job.counts[State::held] == job.counts.unfinished();
  return {.reason = is_held ? Reason::held : Reason::not_running};
}

}  // namespace rota::actors
